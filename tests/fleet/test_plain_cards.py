"""Cards without a camera, through the collector's pages and its real counting process."""

import csv
import html
import multiprocessing
import os
import re
import signal
from concurrent.futures import ThreadPoolExecutor, as_completed
from itertools import pairwise
from pathlib import Path

import cv2
import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.places import fogged, lay, plants, table
from support.plain_cards import Technician, date_of, jpeg, snap
from support.scenes import photo, scatter
from support.stored import records, store
from trapline.config.address import Address
from trapline.vision.counter import Counter
from trapline.web.access import Access
from trapline_fleet.intake.reading import Delivery
from trapline_fleet.plain import uploads
from trapline_fleet.plain.comparing import compare
from trapline_fleet.plain.counting import count_photo
from trapline_fleet.plain.exposures import comparable, joined, whole_ones
from trapline_fleet.plain.process import MAX_AT_ONCE
from trapline_fleet.plain.records import Exposure
from trapline_fleet.plain.settings import CardsConfig
from trapline_fleet.settings import ServiceConfig
from trapline_fleet.web.pages import fleet_app

FRONT, BACK, OTHER = (scatter(14, seed, ("whitefly", "nesidiocoris")) for seed in (1, 2, 3))


def app_of(database, tmp_path, **settings):
    access = Access(Address("127.0.0.1", 0), tmp_path / "token")
    return fleet_app(database, ServiceConfig(), access, plain=CardsConfig(**settings))


@pytest.fixture
def app(database, tmp_path):
    return app_of(database, tmp_path)


@pytest.fixture
def technician(app, database):
    return Technician(app, database)


def pictures_of(technician, page):
    urls = map(html.unescape, re.findall(r'"(/cards/picture[^"]+)"', page.html))
    return [technician.client.get(url).data for url in urls]


def test_a_card_that_stays_up_counts_only_what_is_new_on_either_side(technician, database):
    first = technician.send(snap(FRONT[:7], 14, seed=1), snap(BACK[:6], 14, seed=2))
    assert (first.choices, technician.caught()) == (["hung-on", "fresh", "unknown"], [])
    assert "Say which card" in first.press("accept").text
    for hung, cause in ((date_of(13), "before"), ("0026-06-01", "over a year"), ("1/6", "year, m")):
        assert cause in first.press("accept", card="hung-on", hung=hung).text
    assert "In 5 days" in first.press("accept", card="hung-on", hung=date_of(19)).text

    second = technician.send(snap(BACK[:8], 7, seed=3), snap(FRONT[:10], 7, seed=4))
    assert second.choices == [] and "too low" not in second.text
    second.press("accept")
    assert technician.caught() == [(5, 13), (7, 5)]
    assert records(database, "service") == []
    assert f"/cards/position?id={technician.position_id}" in technician.client.get("/").text

    (before, _), alone = technician.exposures(), technician.send(snap(FRONT[:10], 3, seed=5))
    assert "other side is missing" in alone.text and "partly" not in alone.text
    assert "only partly" in technician.send(jpeg(photo(FRONT[:10])[:, :620], 3)).text
    alone.press("accept")
    assert technician.caught()[-1] == (4, 0)
    assert technician.exposures()[-1].counts == dict.fromkeys(before.counts, 0) != {}


def sides_read(technician):
    """Return the insects of each exposure, its sides, and whether it passes for a whole reading."""
    exposures = technician.exposures()
    return [
        (caught, one.sides, one in whole_ones(exposures))
        for (_, caught), one in zip(technician.caught(), exposures, strict=True)
    ]


def test_a_side_that_is_left_out_makes_no_whole_reading_until_it_is_sent(technician):
    technician.send(snap(FRONT[:7], 21), snap(BACK[:7], 21)).press("accept", card="fresh")
    accepted = technician.send(snap(FRONT[:10], 14)).press("accept")
    assert "In 7 days, on one side of two" in accepted.text
    assert sides_read(technician) == [(3, 1, False)]
    technician.send(snap(BACK[:13], 7), snap(FRONT[:13], 7)).press("accept")
    assert sides_read(technician) == [(6, 2, True), (6, 2, True)]

    # The next card's back is refused, and sent again by itself some minutes later.
    assert technician.send(snap(OTHER[:8], 1), b"blurred").status == 400
    alone = technician.send(snap(OTHER[:8], 1))
    assert "Both sides were counted here before" in alone.text
    alone.press("accept", card="replaced")
    assert sides_read(technician)[2:] == [(8, 1, False)]
    technician.send(snap(scatter(6, 4), 0.995)).press("accept", card="other-side")
    assert sides_read(technician)[2:] == [(14, 2, True)]


@pytest.mark.parametrize(
    ("answer", "read"),
    [
        ("fresh", [(6, 2, True), (7, 2, True), (2, 2, True)]),
        ("unknown", [(2, 1, False), (2, 1, False), (2, 2, True)]),
    ],
)
def test_a_side_that_is_first_seen_late_is_no_rise(technician, answer, read):
    technician.send(snap(FRONT[:7], 22)).press("accept", card=answer)
    technician.send(snap(FRONT[:9], 15)).press("accept")
    technician.send(snap(BACK[:9], 8), snap(FRONT[:11], 8)).press("accept")
    technician.send(snap(FRONT[:12], 1), snap(BACK[:10], 1)).press("accept")
    assert sides_read(technician) == read
    assert {one.sides for one in comparable(technician.exposures())} == {2}
    rows = csv.DictReader(technician.client.get("/cards/plain-cards.csv").text.splitlines())
    assert [float(row["sides"]) for row in rows] == [sides for _, sides, _ in read]


def test_a_photo_of_part_of_a_card_makes_no_fall_and_the_next_one_no_rise(
    technician, app, database
):
    def left_part(insects, days_ago):
        return jpeg(photo(insects)[:, :620], days_ago)

    technician.send(snap(FRONT[:10], 22)).press("accept", card="fresh")
    for days_ago in (15, 8):
        accepted = technician.send(left_part(FRONT, days_ago)).press("accept", card="same")
        assert "on a part of the card" in accepted.text
    assert [one[1:] for one in sides_read(technician)] == [(0.5, False)]
    assert 0 < sum(caught for _, caught in technician.caught()) < 4
    technician.send(snap(FRONT, 1)).press("accept", card="same")
    assert (technician.caught(), sides_read(technician)) == ([(21, 4)], [(4, 1, True)])

    # Only the second photo can show that the first was of a part.
    for answer, caught in (("hung-on", [(14, 14)]), ("unknown", [])):
        other = Technician(app, database, answer)
        other.send(left_part(FRONT, 8)).press("accept", card=answer, hung=date_of(15))
        other.send(snap(FRONT, 1)).press("accept", card="same")
        assert other.caught() == caught


def test_an_outline_that_took_in_the_table_makes_no_photo_partial(tmp_path):
    counter, readings = Counter(), []
    for name in ("loose", "tight"):
        (tmp_path / name).write_bytes(snap(FRONT))
        readings.append(count_photo(counter, tmp_path / name, name))
    loose, tight = readings
    loose.photo.outline = [(1.5 * x - 100, 1.5 * y - 100) for x, y in loose.photo.outline]
    for match in (compare(tight, loose, 0), compare(loose, tight, 0)):
        assert (match.is_sure, match.is_partial, match.shows_more) == (True, False, False)


def test_a_side_that_was_read_less_often_is_shared_as_the_other_sides_catch_fell():
    front = [Exposure(0, 7, {"a": 100, "b": 0}, 0), Exposure(7, 14, {"a": 10, "b": 0}, 0)]
    pieces = joined([*front, Exposure(0, 14, {"a": 110, "b": 8}, 0)])
    assert [one.counts for one in pieces] == [{"a": 199, "b": 4}, {"a": 21, "b": 4}]


@pytest.mark.parametrize("db", ["sqlite", "postgres"], indirect=True)
def test_no_tap_on_any_page_doubles_or_loses_a_count(technician, app, database):
    file = snap(FRONT[:6], 14)
    with ThreadPoolExecutor(2) as phones:
        colleague = Technician(app, database, " row  1", "\u200eNORTH\u200b")
        first, twin = phones.map(lambda one: one.send(file), (technician, colleague))
    assert first.url.partition("&")[0] == twin.url.partition("&")[0]
    for page in (first, twin, first):
        accepted = page.press("accept", card="hung-on", hung=date_of(21))
        assert accepted.status == 200
    for other in ({"card": "fresh"}, {"card": "hung-on", "hung": date_of(20)}):
        late = twin.press("accept", **other)
        assert (late.status, "had already been accepted" in late.text) == (409, True)
        assert f"on {date_of(14)}, and it was hung on {date_of(21)}." in late.text
    assert "sent before, for another position" in Technician(app, database, "2").send(file).text
    assert "was not discarded" in twin.press("discard").text
    assert technician.caught() == [(7, 6)]

    mine, theirs = technician.send(snap(FRONT[:9], 7)), colleague.send(snap(FRONT[:9], 7.001))
    mine.press("accept")
    assert "nothing was taken back" in accepted.press("take-back").text
    refused = theirs.press("accept")
    assert (refused.status, "has changed" in refused.text) == (409, True)
    refused.press("accept")
    assert technician.caught() == [(7, 6), (7, 3), (0, 0)]

    accepted = mine.again()
    for page in (accepted, accepted):
        assert "Not counted yet" in page.press("take-back").text
    assert technician.caught() == [(7, 6)]
    for page in (mine, mine):
        assert page.press("discard").status == 200
    assert "has been discarded" in mine.press("accept").text
    theirs.again().press("accept")
    assert technician.caught() == [(7, 6), (7, 3)]


def test_photos_out_of_order_are_put_in_order_without_sending_them_again(technician):
    later = technician.send(snap(FRONT[:11], 7))
    later.press("accept", card="hung-on", hung=date_of(21))
    earlier = technician.send(snap(FRONT[:7], 14))
    assert "older than the last accepted" in earlier.text
    assert (earlier.press("accept", card="unknown").status, technician.caught()) == (
        409,
        [(14, 11)],
    )
    earlier.press("take-back")
    earlier.again().press("accept", card="hung-on", hung=date_of(21))
    later.again().press("accept")
    assert technician.caught() == [(7, 7), (7, 4)]


def test_the_technician_is_asked_whatever_the_insects_do_not_prove(technician):
    undated = technician.send(snap(FRONT[:1]))
    assert "does not say when" in undated.text
    assert "cannot have been" in undated.press("accept", card="unknown", taken=date_of(-2)).text
    assert "No number" in undated.press("accept", card="unknown", taken=date_of(21)).text
    assert technician.caught() == []

    sparse = technician.send(snap(FRONT[:7], 14))
    assert sparse.choices[0] == "same" and sparse.press("accept").status == 409
    sparse.press("accept", card="same")

    swapped = technician.send(snap(OTHER[:8], 7))
    assert swapped.choices == ["other-side", "replaced", "hung-on", "fresh", "unknown"]
    assert "Another card hung" in swapped.press("accept", card="hung-on", hung=date_of(16)).text
    swapped.press("accept", card="replaced")
    technician.send(snap(BACK[:5], 7.0005)).press("accept", card="other-side")
    caught = technician.caught()
    assert (caught[0][1], caught[1:]) == (6, [(7, 13)])

    old_card = technician.send(snap(FRONT[:9], 6))
    assert "hung here before the present one" in old_card.text
    old_card.press("accept", card="replaced")
    assert technician.caught() == caught


def test_an_unusable_photo_says_what_to_do_and_is_never_zero(technician):
    card = photo(FRONT)
    far = lay(card, table((1400, 1050), (70, 75, 80)), 0.25)[0]
    cases = {
        "shows no card. Take": [jpeg(plants((800, 600)))],
        "is blurred. Hold": [jpeg(cv2.GaussianBlur(card, (0, 0), 4))],
        "too far away. Go": [jpeg(far)],
        "is fogged. Wipe": [jpeg(fogged(card))],
        "truncated": [jpeg(card)[:9000]],
        "the file is empty": [b""],
        "second photo cannot be read": [jpeg(card), b"%PDF-1.7"],
        "same side": [jpeg(card), jpeg(card[::-1, ::-1])],
        "Choose one photo": [b"1", b"2", b"3"],
    }
    for advice, files in cases.items():
        page = technician.send(*files)
        assert (page.status, advice in page.text) == (400, True), page.text
    assert "Not counted yet" not in technician.client.get("/cards").text
    assert technician.caught() == []


def test_what_is_stored_is_bounded_and_holds_no_place(database, tmp_path, monkeypatch):
    monkeypatch.setattr(uploads, "MAX_WAITING_AT_A_POSITION", 1)
    technician = Technician(app_of(database, tmp_path, max_mb=0.001), database)
    insects = scatter(12, kinds=("whitefly", "fly"))
    first = technician.send(file := snap(insects[:6], 14))
    assert "Too many cards are waiting" in technician.send(b"another").text
    card, *unnamed = pictures_of(technician, first)
    assert len(unnamed) == 3 and all(one.startswith(b"\xff\xd8") for one in (card, *unnamed))
    stored = b"".join(path.read_bytes() for path in Path(database.name).parent.glob("fleet.db*"))
    assert b"secret farm" in file and b"secret farm" not in stored

    first.press("accept", card="fresh")
    technician.send(snap(insects[:9], 7)).press("accept")
    technician.send(snap(insects, 1)).press("accept")
    assert technician.caught() == [(7, 3), (6, 3)]
    assert "no longer kept" in first.again().text
    assert not any(one.startswith(b"\xff\xd8") for one in pictures_of(technician, first))
    assert "sent before" in technician.send(file).text


def test_a_counting_process_that_hangs_or_dies_holds_up_nothing_else(technician, app, database):
    assert technician.send(b"start it").status == 400
    (counting,) = (one for one in multiprocessing.active_children() if "Spawn" in one.name)
    phones = [Technician(app, database) for _ in range(MAX_AT_ONCE + 1)]
    os.kill(counting.pid, signal.SIGSTOP)
    with ThreadPoolExecutor(len(phones)) as threads:
        sent = [threads.submit(phone.send, b"no photo") for phone in phones]
        try:
            assert next(as_completed(sent, timeout=60)).result().status == 503
            store(database, [Delivery("trapline/bay-1/status", b"online")])
            assert "bay-1" in technician.client.get("/traps").text
        finally:
            counting.kill()
    assert sum("cannot be read" in one.result().text for one in sent) == MAX_AT_ONCE


def test_names_stay_text(app, database):
    name, site = '=1+1 <b>../"x"', "Almería/.."
    technician = Technician(app, database, name, site)
    page = technician.send(snap(FRONT[:4], 1)).press("accept", card="hung-on", hung=date_of(8))
    for shown in (page.html, technician.client.get("/cards?q=almeria").text):
        assert "<b>../" not in shown and name in html.unescape(shown)
    sheet = technician.client.get("/cards/plain-cards.csv").data.decode("utf-8-sig")
    (row,) = csv.DictReader(sheet.splitlines())
    assert (row["position"], row["site"], row["days_exposed"]) == (f"'{name}", site, "7.0")
    for wrong in (" ", "x" * 81, "a\0b"):
        assert technician.client.post("/cards", data={"name": wrong}).status_code == 400
    url = f"/cards/position?id={Technician(app, database, 'Row 2', site).position_id}"
    assert technician.client.post(url, data={"name": name, "site": site}).status_code == 400
    assert technician.client.post(url, data={"name": "Row 3", "site": site}).status_code == 303
    assert "Row 3" in technician.client.get(url).text


@given(st.lists(st.tuples(st.integers(0, 9), st.integers(1, 9), st.integers(0, 99)), max_size=6))
def test_sides_that_were_read_at_different_times_keep_their_totals(drawn):
    sides = [Exposure(start, start + days, {"a": n}, n // 2) for start, days, n in drawn]
    pieces = joined(sides)
    assert all(one.end <= later.start for one, later in pairwise(pieces))
    assert sum(one.counts["a"] for one in pieces) == sum(n for *_, n in drawn)
    assert sum(one.abstentions for one in pieces) == sum(n // 2 for *_, n in drawn)
