"""Wind, fog and walkers, and that no state traps the ledger. The cards are simulated."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from support.recovery import CARD, EVENTS, LATECOMER, check_recovery, swinging
from support.replay import replay, total
from support.scenes import SIZE, exposed, insect, photo, scatter
from trapline.simulator import weather
from trapline.simulator.card import SimulatedCard
from trapline.simulator.mount import Mount
from trapline.simulator.scenery import printed


@settings(max_examples=6)
@example(["new", "bare", "undo"])
@example(["other", "undo", "other"])
@given(st.lists(st.sampled_from(EVENTS), min_size=3, max_size=6))
def test_after_anything_three_clear_frames_are_counted_as_that_card(
    tmp_path_factory, model, events
):
    with replay(tmp_path_factory.mktemp("state"), model) as trap:
        check_recovery(trap, events)


@pytest.mark.parametrize("is_printed", [False, True])
def test_a_swinging_card_is_counted_once_and_what_lands_meanwhile_too(trap, is_printed):
    bare = printed(photo([])) if is_printed else photo([])
    before, after = (SimulatedCard(bare, on).pixels for on in (CARD, [*CARD, LATECOMER]))
    first = trap.show(exposed(before))
    gusts = [(before, 30, 10), (before, -30, -10), (after, 20, -5), (after, -12, 8), (after, 0, 0)]
    shown = [trap.show(swinging(*gust)) for gust in gusts]
    assert {(one.quality, one.card_id) for one in shown} == {("ok", first.card_id)}
    assert sum(total(one, "new") for one in shown) == 1
    assert total(shown[-1], "card_total") == total(first, "card_total") + 1


def test_leaves_behind_the_card_do_not_cover_it(trap):
    mount = Mount(photo([]), outdoors=True, rng=np.random.default_rng(0))
    alone = trap.show(photo(CARD)).coverage
    shown = [trap.show(exposed(mount.photograph(CARD))) for _ in range(3)]
    assert [one.coverage for one in shown[1:]] == pytest.approx([alone] * 2, abs=0.005)


def test_a_view_of_nothing_is_no_fresh_card_until_an_insect_lands_on_it(trap):
    old = trap.show(photo(CARD))
    for _ in range(4):
        trap.restart()
        blank = trap.show(photo([]), steps=20)
        assert (blank.quality, blank.card_id, blank.new) == ("unrecognised", old.card_id, None)
    assert [one["condition"] for one in trap.messages("alerts")] == ["camera_blind"]
    fresh = trap.show(photo([LATECOMER]))
    assert (fresh.card_id != old.card_id, total(fresh, "new")) == (True, 1)


def test_a_fresh_card_with_the_same_print_is_opened_on_its_second_frame(trap):
    bare = printed(photo([]))
    shown = [trap.show(exposed(SimulatedCard(bare, on).pixels)) for on in (CARD, [], [])]
    assert [one.quality for one in shown] == ["ok", "unrecognised", "ok"]
    assert shown[0].card_id == shown[1].card_id != shown[2].card_id


def test_a_card_with_as_many_insects_could_be_a_gust_and_waits_a_frame(trap):
    shown = [trap.show(photo(scatter(12, seed))) for seed in (3, 4, 4)]
    assert [one.quality for one in shown] == ["ok", "unrecognised", "ok"]
    assert (len(trap.cards()), total(shown[-1], "new")) == (2, 0)


def test_a_catch_that_lands_in_fog_is_counted_when_it_clears(trap):
    trap.show(photo(CARD))
    for seed in range(4):
        trap.rescan()
        assert trap.show(photo([*CARD, LATECOMER], weather.fog, seed)).new is None
    assert (total(trap.show(photo([*CARD, LATECOMER])), "new"), len(trap.cards())) == (1, 1)


def walking(*places):
    fly = insect("fly", 0, 0)
    return [photo(CARD[:4] + ([replace(fly, x=x, y=SIZE[1] - 35)] if x else [])) for x in places]


def test_a_walker_keeps_its_id_over_long_steps_and_out_of_sight(trap):
    for pixels in walking(None, 60, 290, None, 740, 750, 750):
        trap.restart()
        counts = trap.show(pixels)
    assert (total(counts, "card_total"), len(trap.owner)) == (5, 5)


@pytest.mark.parametrize(
    ("places", "steps", "caught"), [((200, 400), 1, 0), ((200, 200), 1, 1), ((200,), 30, 1)]
)
def test_one_that_only_passes_is_withdrawn(trap, places, steps, caught):
    for pixels in walking(None, *places, None, None, None):
        counts = trap.show(pixels, steps)
    assert (total(counts, "card_total"), total(counts, "on_card")) == (4 + caught, 4)
    arrival, *later = trap.messages("catches")
    dismissed = [row["catch_id"] for one in later for row in one["revisions"] if row["dismissed"]]
    assert dismissed == [arrival["catches"][0]["catch_id"]] * (1 - caught)
    trap.restart()
    trap.show(photo([*CARD[:4], LATECOMER]))
    assert len(trap.owner) == 6
