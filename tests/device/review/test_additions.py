"""An insect that the trap missed, and that a person adds by tapping the photo."""

import re

import cv2
import numpy as np
import pytest

from support.replay import total
from support.scenes import moved, photo, scatter

*INSECTS, PLACE = scatter(9)


def with_speck(insects):
    """The card, with a mark that is too faint for the detector."""
    pixels, spot = photo(insects), np.zeros(photo([]).shape, np.uint8)
    cv2.circle(spot, (round(PLACE.x), round(PLACE.y)), 9, (0, 22, 22), -1)
    return cv2.subtract(pixels, cv2.GaussianBlur(spot, (0, 0), 2))


@pytest.fixture
def site(start_site):
    site = start_site(card={"size_mm": (100, 70)})
    site.show(photo(INSECTS), days_ago=2)
    assert total(site.show(with_speck(INSECTS), days_ago=1), "card_total") == 8
    return site


def tap(site, x=PLACE.x + 7, y=PLACE.y - 6):
    """Open the form, and return what sends it."""
    url = f"/review/add?card={site.cards()[-1].card_id}&x={x}&y={y}"
    fields = re.findall(r'name="(\w+)"[^>]* value="([-\d.e]+)"', site.client.get(url).text)
    return lambda **chosen: site.client.post(url, data={**dict(fields), **chosen})


def test_it_counts_on_the_photos_day_stays_and_is_never_counted_again(site):
    added = tap(site)(new_label="thrips", role="pest").location.rpartition("/")[2]
    (card,) = site.cards()
    assert (card.counts["thrips"], card.days[-1].counts["thrips"]) == (1, 1)
    arrival, naming = site.messages("catches")[-2:]
    assert arrival["time"] == site.messages("counts")[-1]["time"]
    (row,) = naming["revisions"]
    assert (row["catch_id"], row["label"], row["by"]) == (added, "thrips", "person")
    assert row["box"] == pytest.approx(
        np.tile([PLACE.x, PLACE.y], 2) + np.array([-9, -9, 9, 9]), abs=5
    )
    assert added.removeprefix(card.card_id) in site.client.get("/").text
    assert " mm</text>" in site.client.get(f"/review/catch/{added}").text
    assert "in that place already" in tap(site)(new_label="thrips").text

    for _ in range(9):
        counts = site.show(with_speck(INSECTS))
    assert (counts.on_card["thrips"], total(counts, "card_total")) == (1, 9)
    # Now the detector sees it too.
    for _ in range(3):
        counts = site.show(photo([*INSECTS, PLACE]))
    assert (counts.on_card["thrips"], total(counts, "card_total")) == (1, 9)


def test_it_lands_in_its_place_after_the_card_has_moved_and_its_undo_leaves_nothing(site):
    send, before = tap(site), site.cards()[0].counts
    site.show(moved(with_speck(INSECTS), x=14, y=-10))
    added = send(label="whitefly", already_there="on").location
    (row,) = site.messages("catches")[-1]["revisions"]
    middle = np.reshape(row["box"], (2, 2)).mean(axis=0)
    assert middle == pytest.approx([PLACE.x + 14, PLACE.y - 10], abs=4)
    (card,) = site.cards()
    assert card.counts["whitefly"] == before["whitefly"] + 1
    assert not any(day.counts and day.counts["whitefly"] for day in card.days)

    ((edit,),) = site.rows("SELECT id FROM edits")
    site.client.post(added, data={"undo": edit})
    assert (site.cards()[0].counts, site.client.get(added).location) == (before, "/")
    assert total(site.show(moved(photo([*INSECTS, PLACE]), x=14, y=-10)), "new") == 1


def test_a_tap_that_cannot_be_meant_adds_nothing(site):
    send = tap(site)
    for answer, reason in (
        (send(label="debris"), "only an insect"),
        (send(new_label="=thrips"), "would run it"),
        (send(new_label="thrips", across="nan"), "needs a number"),
        (send(new_label="thrips", across="99"), "outside the photo"),
    ):
        assert (answer.status_code, reason in answer.text) == (400, True)
    site.client.post("/card/new")
    assert "card has been changed" in send(new_label="thrips").text
    assert len(site.rows("SELECT id FROM catches")) == 8
