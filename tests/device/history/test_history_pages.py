"""History, asked of a running trap. The cards are simulated."""

import csv
import gzip
import html
import io
import json
import re
import shutil
from collections import Counter
from datetime import datetime, timedelta, timezone
from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
import simplejpeg

from support.broker import wait_until
from support.inboxes import SECRET, Webhook
from support.scenes import moved, photo, scatter
from trapline.simulator import weather

INSECTS, OTHERS = scatter(9, seed=1), scatter(6, seed=2)
# It is 23:30 in Madrid.
START = datetime(2020, 6, 1, 21, 30, tzinfo=timezone.utc)


@pytest.fixture
def site(start_site):
    return start_site(timezone="Europe/Madrid")


def show(site, pixels, minutes, start=START):
    time = start + timedelta(minutes=minutes)
    return site.show(pixels, (datetime.now(timezone.utc) - time) / timedelta(days=1))


def visit(site, query=""):
    answer = site.client.get(f"/history?{query}")
    assert answer.status_code == 200
    data = re.search(r'<script type="application/json">(.*?)</script>', answer.text)
    words = html.unescape(" ".join(re.sub(r"<[^>]*>", "", answer.text).split()))
    return SimpleNamespace(text=words, **(json.loads(data[1]) if data else {"steps": []}))


def moment(site, frame, query=""):
    return site.client.get(f"/history/moment/{frame}?{query}").json


def insects_under(site, shown, only_new=False):
    """Count the marks, and fail unless the picture shows something under each."""
    picture = simplejpeg.decode_jpeg(site.client.get(shown["picture"]).data, "BGR")
    picture = cv2.resize(picture, shown["size"]).astype(float)
    marks = [mark for mark in shown["marks"] if mark[2] or not only_new]
    for *_, x, y, _ in marks:
        assert np.abs(picture[y - 2 : y + 3, x - 2 : x + 3] - picture[y, x - 45]).max() > 60
    return len(marks)


def catches(site, query=""):
    answer = site.client.get(f"/history/catches.csv?{query}")
    return list(csv.DictReader(io.StringIO(answer.data.decode("utf-8-sig"))))


def test_each_arrival_is_marked_in_its_own_photo_of_a_card_that_moves(site):
    show(site, photo(INSECTS[:6]), 0)
    show(site, photo(INSECTS[:6]), 10)
    show(site, photo(INSECTS[:7]), 20)
    show(site, photo(INSECTS[:7], weather.dark), 30)
    for minutes, number in ((200, 7), (210, 7), (220, 9)):
        show(site, moved(photo(INSECTS[:number]), x=-20, y=14), minutes)
    page = visit(site)
    assert page.steps == [[1, 0], [3, 1], [5, 0], [7, 2]]
    shown = [moment(site, frame) for frame, _ in page.steps]
    assert [insects_under(site, one) for one in shown] == [6, 7, 7, 9]
    assert [insects_under(site, one, only_new=True) for one in shown] == [0, 1, 0, 2]
    assert shown[1]["news"].startswith("Landed between 23:40 and 23:50 on 1 Jun 2020: 1 ")

    # Before it landed, and before the card moved, an insect's place is where it will be.
    last = catches(site)[-1]["catch_id"]
    assert f'href="/history?catch={last}"' in site.client.get(f"/review/catch/{last}").text
    page = visit(site, f"catch={last}")
    assert "It landed between 03:00 and 03:10 on 2 Jun 2020." in page.text
    earlier = moment(site, 1, f"catch={last}")["spot"]
    assert np.subtract(page.moment["spot"], earlier)[:2] == pytest.approx((-20, 14), abs=3)

    site.name([last], "debris")
    assert (visit(site).steps[-1], len(catches(site))) == ([7, 1], 8)
    assert visit(site, f"catch={last}").moment["spot"] == page.moment["spot"]


def test_a_photo_that_is_gone_or_damaged_says_so(site):
    for number in (5, 6, 7, 8):
        show(site, photo(INSECTS[:number]), 10 * number)
    _, second, third, _ = sorted((site.config.state / "history").iterdir())
    picture, sixth = moment(site, 2)["picture"], catches(site)[5]["catch_id"]
    second.unlink()
    assert site.client.get(picture).status_code == 404
    assert moment(site, 2) == {"frame": 2, "title": "This photo is no longer kept."}
    assert "The photo of that link is no longer kept" in visit(site, "frame=2").text
    page = visit(site, f"catch={sixth}")
    assert "The photo of that moment is not kept; the next one was taken at 00:40" in page.text
    assert insects_under(site, page.moment, only_new=True) == 2
    third.write_bytes(third.read_bytes()[:-100])
    assert "This photo is no longer kept." in visit(site, "frame=3").text
    shutil.rmtree(third.parent)
    page = visit(site, f"catch={sixth}")
    assert "No photo of this card is kept" in page.text
    assert "It landed between 00:20 and 00:30" in page.text
    show(site, photo(INSECTS), 90)
    assert visit(site).steps == [[5, 4]]
    for query in ("catch=none", "card=none", f"frame={10**30}", "frame=x"):
        assert visit(site, query).steps == [[5, 4]]


def test_photos_follow_their_card_through_an_undo_a_redo_and_a_change(site):
    first = show(site, photo(INSECTS[:6]), 0).card_id
    site.client.post("/card/new", data={"card": first})
    second = show(site, moved(photo(INSECTS[:7]), x=15), 10).card_id
    duplicate = catches(site, f"card={second}")[0]["catch_id"]
    site.client.post("/card/undo", data={"card": second, "photographed": "yes"})
    show(site, moved(photo(INSECTS[:8]), x=15), 20)
    # These are links from before the undo.
    for query in (f"card={second}", "frame=2", f"catch={duplicate}"):
        page = visit(site, query)
        assert (page.card, page.steps) == (first, [[1, 0], [2, 1], [3, 1]])
    assert [insects_under(site, moment(site, frame)) for frame in (1, 2, 3)] == [6, 7, 8]
    assert len(catches(site)) == 8

    site.client.post("/card/redo", data={"card": second})
    assert (visit(site, f"card={first}").steps, visit(site).steps) == ([[1, 0]], [[2, 0], [3, 1]])
    assert [insects_under(site, moment(site, frame)) for frame in (1, 2, 3)] == [6, 7, 8]
    site.client.post("/card/new", data={"card": second})
    show(site, photo(OTHERS), 30)
    assert (visit(site).steps, visit(site, "frame=3").card) == ([[4, 0]], second)


def test_single_catches_add_up_to_the_report_and_say_how_well_they_are_timed(site, trapline):
    unset = datetime(1999, 1, 1, tzinfo=timezone.utc)
    show(site, photo(INSECTS[:4]), 0)
    show(site, photo(INSECTS[:5]), 20)
    show(site, photo(INSECTS[:6], weather.dark), 40)
    show(site, photo(INSECTS[:6]), 600)
    site.name([catches(site)[4]["catch_id"]], "araña roja")
    show(site, photo(INSECTS[:7]), 0, unset)
    rows = catches(site)
    times = [[row[key] for key in ("date", "landed_after", "landed_by", "timing")] for row in rows]
    for row in times:
        row[1:3] = [text and text[5:16] + text[-6:] for text in row[1:3]]
    assert times[3:] == [
        ["", "", "06-01 23:30+02:00", "already there"],
        ["2020-06-01", "06-01 23:30+02:00", "06-01 23:50+02:00", "within an hour"],
        ["2020-06-02", "06-01 23:50+02:00", "06-02 09:30+02:00", "only a span"],
        ["unknown", "06-02 09:30+02:00", "", "clock not trusted"],
    ]
    assert (rows[4]["label"], rows[4]["named_by"]) == ("araña roja", "person")
    assert "It landed at an unknown time" in visit(site, f"catch={rows[-1]['catch_id']}").text
    (card,) = site.cards()
    by_day = {
        day.date if day.clock_trusted else "unknown": sum((day.counts or {}).values())
        + (day.abstentions or 0)
        for day in card.days
    }
    assert Counter(row["date"] for row in rows if row["date"]) == +Counter(by_day)

    answer = site.client.get("/history/catches.csv")
    saved_as = r"attachment; filename=catches-bay-1-[\d-]+\.csv"
    assert re.fullmatch(saved_as, answer.headers["Content-Disposition"])
    printed = trapline("report", "--catches", "--state", site.config.state).out
    assert printed == answer.data.decode("utf-8-sig")


def test_photos_that_have_only_a_date_time_nothing_to_the_hour(trapline, tmp_path):
    (folder := tmp_path / "photos").mkdir()
    for number in (5, 6):
        cv2.imwrite(str(folder / f"=IMG-20200601-WA000{number}.jpg"), photo(INSECTS[:number]))
    trapline("run", "--source", folder, "--state", tmp_path / "state", "--until-done")
    printed = trapline("report", "--catches", "--state", tmp_path / "state").out
    *_, row = csv.DictReader(io.StringIO(printed))
    assert (row["landed_after"][:19], row["timing"]) == ("2020-06-01 00:00:00", "only a span")
    assert row["image"] == "'=IMG-20200601-WA0006.jpg"


def test_the_alerts_history_says_when_each_passed_and_who_was_told(start_site, request):
    def listed():
        return " ".join(re.sub(r"<[^>]*>", "", site.client.get("/history/alerts").text).split())

    working, failing = hooks = Webhook().start(), Webhook().start()
    request.addfinalizer(working.stop), request.addfinalizer(failing.stop)
    failing.status_of = lambda _: 502
    notify = {"urls": [hook.url for hook in hooks]}
    site = start_site(timezone="Europe/Madrid", alerts={"per_day": {"all": 1}}, notify=notify)
    show(site, photo(INSECTS[:4]), 0)
    show(site, photo(INSECTS[:6]), 10)
    wait_until(lambda: re.search(r"sent to URL 1 .* waiting for URL 2 .*\(502\)", listed()), 60)
    assert ("Over your limit still raised" in listed(), SECRET in listed()) == (True, False)
    show(site, photo(INSECTS[:6]), 25 * 60)
    assert "Raised at 23:40 on 1 Jun 2020, and cleared at 00:30 on 3 Jun 2020." in listed()
    assert "Over your limit still raised" not in listed()


def test_an_insect_that_a_person_adds_can_be_looked_for_on_the_bare_card(site):
    card_id = show(site, photo([]), 0).card_id
    assert "first photo" in visit(site).moment["news"]
    show(site, photo([]), 10)
    point = {"anchor_x": 300, "anchor_y": 200, "side": 100, "across": 0.5, "down": 0.5, "size": 0.2}
    site.client.post(f"/review/add?card={card_id}", data=point | {"label": "whitefly"})
    (row,) = catches(site)
    assert (row["timing"], row["landed_after"]) == ("added by a person", "")
    page = visit(site, f"catch={row['catch_id']}")
    assert ("a person added it" in page.text, page.moment["marks"]) == (True, [])
    assert page.moment["spot"] == pytest.approx((300, 200, 10), abs=2)
    show(site, photo([]), 20)
    assert visit(site).moment["news"] == "Landed by 23:40 on 1 Jun 2020: 1 whitefly."


def test_a_released_store_has_its_landings_and_says_that_it_has_no_photos(start_site, tmp_path):
    released = Path(__file__).parents[2] / "released/trap.db.gz"
    (tmp_path / "state").mkdir()
    (tmp_path / "state/trap.db").write_bytes(gzip.decompress(released.read_bytes()))
    site = start_site()
    rows = catches(site)
    assert len(rows) == sum(sum(card.counts.values()) + card.abstentions for card in site.cards())
    arrival = next(row["catch_id"] for row in rows if row["date"])
    page = visit(site, f"catch={arrival}")
    assert ("It landed between" in page.text, "No photo of this card" in page.text) == (True, True)
