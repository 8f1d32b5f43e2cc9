"""A trap scans its card in one window and at one scale, whatever passes. All is simulated."""

import json

import cv2
import numpy as np
import pytest

from support.places import fogged, lay, plants, table
from support.replay import replay, total
from support.scenes import exposed, insect, photo, scatter
from trapline.simulator import weather
from trapline.simulator.card import SimulatedCard

INSECTS = scatter(12)
FRAME = (1920, 1440)
TABLE = table(FRAME)


def hung(insects, behind=TABLE, width=0.48, **pose):
    return exposed(lay(photo(insects), behind, width, **pose)[0])


def viewport(trap):
    (state,) = trap.db.execute("SELECT state FROM cards WHERE closed IS NULL").fetchone()
    return json.loads(state)["viewport"]


def test_a_trap_counts_a_card_as_count_does(trap, counter):
    behind = TABLE.copy()
    insect("fly", 560, 330).stick_on(behind)
    result, counts = counter.count(pixels := hung(INSECTS, behind, degrees=25)), trap.show(pixels)
    assert (counts.on_card, total(counts, "on_card")) == (result.counts, 12)
    boxes = [sorted(one.box for one in found) for found in (result.insects, trap.on_card.values())]
    assert np.array(boxes[1]) == pytest.approx(np.array(boxes[0]), abs=1)


def test_the_viewport_holds_through_leaves_hands_nudges_and_restarts(trap):
    trap.show(hung(INSECTS[:10], plants(FRAME)))
    first, ids = viewport(trap), set(trap.on_card)
    for seed, effect in enumerate([weather.shadow, weather.hand, weather.sun, weather.glare]):
        pixels = hung(INSECTS[:10], plants(FRAME, seed), middle=(0.5 + seed / 1000, 0.5))
        trap.restart()
        assert total(trap.show(effect(pixels, np.random.default_rng(seed))), "new") == 0
    assert total(trap.show(hung(INSECTS, plants(FRAME))), "new") == 2
    assert (viewport(trap), len(trap.cards())) == (first, 1)
    assert ids < set(trap.on_card)


def test_an_insect_that_lands_beside_the_card_is_no_catch(trap):
    trap.show(hung(INSECTS, degrees=25))
    behind = TABLE.copy()
    insect("fly", 1320, 380).stick_on(behind)
    assert [total(trap.show(hung(INSECTS, behind, degrees=25)), "new") for _ in range(4)] == [0] * 4


@pytest.mark.parametrize("move", [{"middle": (0.7, 0.6)}, {"width": 0.6}, {"degrees": 90}])
def test_a_card_that_leaves_its_window_is_followed(trap, move):
    trap.show(hung(INSECTS[:10]))
    ids = set(trap.on_card)
    assert total(trap.show(hung(INSECTS[:10], **move)), "on_card") == 10
    assert total(trap.show(hung(INSECTS, **move)), "new") == 2
    assert ids < set(trap.on_card)


def test_a_card_that_recedes_is_enlarged_again(trap):
    behind = table((2600, 1950))
    trap.show(hung(INSECTS[:10], behind, 0.58))
    near = viewport(trap)[2]
    shown = [trap.show(hung(on, behind, 0.44)) for on in (INSECTS[:10], INSECTS[:10], INSECTS)]
    assert [total(counts, "new") for counts in shown] == [0, 0, 2]
    assert viewport(trap)[2] > 1.25 * near
    assert len(trap.cards()) == 1


def test_a_large_card_is_scanned_more_finely_and_nothing_is_counted_twice(tmp_path, model):
    def large(insects):
        return exposed(np.pad(photo(insects), ((500, 500), (700, 700), (0, 0)), mode="edge"))

    with replay(tmp_path, model) as trap:
        trap.show(large(INSECTS[:10]))
        ids, usual = set(trap.on_card), viewport(trap)[2]
    with replay(tmp_path, model, size_mm=(380, 265)) as trap:
        trap.frames, shown = 1, []
        for on in (INSECTS[:10], INSECTS[:11], INSECTS):
            trap.restart()
            shown.append(trap.show(large(on)))
        assert [total(counts, "new") for counts in shown] == [0, 1, 1]
        assert (total(shown[-1], "card_total"), ids < set(trap.on_card)) == (12, True)
        closer = viewport(trap)[2]
        trap.ledger.declare_card()
        trap.show(large(INSECTS))
        assert viewport(trap)[2] == pytest.approx(closer)
    assert closer > 1.3 * usual


def test_a_new_card_is_framed_for_itself(trap, tmp_path, model):
    trap.show(hung(INSECTS, width=0.6))
    trap.show(hung(scatter(7, seed=2)))
    trap.show(pixels := hung(scatter(7, seed=2)))
    with replay(tmp_path / "other", model) as other:
        other.show(pixels)
        assert (viewport(trap), len(trap.cards())) == (viewport(other), 2)


def test_a_card_from_a_store_without_viewports_is_not_counted_again(tmp_path, model):
    # A region that is all but the whole photo is scanned as the whole photo was.
    with replay(tmp_path, model, roi=(0, 0, 1, 0.9999)) as trap:
        before = trap.show(hung(INSECTS[:10], width=0.6))
        ids = set(trap.on_card)
        trap.db.execute("UPDATE cards SET state = json_remove(state, '$.viewport')")
    with replay(tmp_path, model) as trap:
        trap.frames = 1
        shown = [trap.show(hung(on, width=0.6)) for on in (INSECTS[:10], INSECTS)]
        assert [(one.card_id, total(one, "new")) for one in shown] == [
            (before.card_id, 0),
            (before.card_id, 2),
        ]
        assert ids < set(trap.on_card)


def test_a_region_of_interest_overrules_the_finder(tmp_path, model):
    pixels = table((2000, 800))
    for x, insects in ((0.25, INSECTS), (0.75, scatter(5, seed=3))):
        pixels = lay(photo(insects), pixels, 0.45, middle=(x, 0.5))[0]
    for number, roi in ((17, (0, 0, 1, 1)), (5, (0.52, 0.1, 0.98, 0.9))):
        with replay(tmp_path / str(number), model, roi=roi) as trap:
            assert total(trap.show(pixels), "on_card") == number


@pytest.mark.parametrize(
    ("blind", "quality"),
    [
        (lambda: fogged(photo(INSECTS), 0.05), "fogged"),
        (lambda: exposed(cv2.resize(plants(FRAME), (896, 608))), "no_card"),
    ],
)
def test_blindness_opens_no_card_and_raises_the_alert_until_it_clears(trap, blind, quality):
    before = trap.show(photo(INSECTS))
    assert {trap.show(exposed(blind())).quality for _ in range(4)} == {quality}
    after = trap.show(photo(INSECTS))
    assert (after.card_id, total(after, "new")) == (before.card_id, 0)
    alerts = [(one["condition"], one["state"]) for one in trap.messages("alerts")]
    assert alerts == [("camera_blind", "raised"), ("camera_blind", "cleared")]


@pytest.mark.parametrize("colour", [(244, 246, 247), (200, 110, 25)], ids=["white", "blue"])
def test_insects_land_on_a_second_card_of_another_colour(trap, colour):
    flies, bare = scatter(6, kinds=["fly"]), np.full((608, 896, 3), colour, np.uint8)
    first = lay(photo(INSECTS[:5]), table((2000, 800)), 0.45, middle=(0.25, 0.5))[0]
    shown = [
        trap.show(exposed(lay(SimulatedCard(bare, on).pixels, first, 0.45, middle=(0.75, 0.5))[0]))
        for on in (flies[:4], flies, flies[1:])
    ]
    assert [(total(one, "new"), total(one, "on_card")) for one in shown] == [
        (0, 9),
        (2, 11),
        (0, 10),
    ]
