"""Swaps, turns, `trapline card` and coverage. The cards are simulated."""

import json
import subprocess
import sys
from dataclasses import replace

import cv2
import numpy as np
import pytest

from support.broker import wait_until
from support.replay import START, replay, total
from support.scenes import exposed, insect, moved, photo, scatter
from trapline import clock
from trapline.simulator import weather
from trapline.simulator.timelapse import INTERVAL

FIRST, SECOND = scatter(12, seed=1), scatter(7, seed=2)


def totals(trap):
    return [sum(card.counts.values()) + card.abstentions for card in trap.cards()]


def events(trap):
    return [message["event"] for message in trap.messages("cards")]


def caught_in(record):
    return sum((record["counts"] or {}).values()) + (record["abstentions"] or 0)


@pytest.mark.parametrize("after", [SECOND[:1], SECOND])
@pytest.mark.parametrize("before", [FIRST[:3], FIRST])
def test_a_swap_is_noticed_at_once(trap, before, after):
    old, new = trap.show(photo(before)), trap.show(photo(after))
    assert new.card_id != old.card_id
    assert (total(new, "new"), totals(trap)) == (0, [len(before), len(after)])
    _, closed, opened = trap.messages("cards")
    assert (closed["event"], closed["counts"]) == ("closed", old.card_total)
    assert (opened["event"], opened["card_id"]) == ("opened", new.card_id)


def test_a_newcomer_near_one_of_three_that_vanish_does_not_hide_a_swap(trap):
    flies = [insect("fly", x, y) for x, y in ((200, 150), (650, 200), (400, 480))]
    for on in (flies, [replace(flies[0], x=320)]):
        trap.show(photo(on))
    assert totals(trap) == [3, 1]


def test_an_insect_that_rested_and_left_is_not_one_that_lands_far_away(trap):
    bug = insect("nesidiocoris", 120, 300)
    for on in ([bug], [], [replace(bug, x=620)]):
        trap.show(photo(on))
    assert totals(trap) == [2]


def test_unrelated_cards_are_one_card_each(trap):
    numbers = [5, 9, 4, 12, 2, 8, 6, 3]
    for seed, number in enumerate(numbers):
        for _ in range(2):
            trap.show(photo(scatter(number, seed)))
    assert totals(trap) == numbers


def test_a_card_with_only_writing_on_it_is_missed_when_it_goes(trap):
    written = photo([])
    cv2.putText(written, "BAY 7", (150, 350), cv2.FONT_HERSHEY_SIMPLEX, 5, (20, 20, 20), 16)
    ids = [trap.show(one).card_id for one in (written, exposed(written[::-1, ::-1]), photo(SECOND))]
    assert ids[0] == ids[1] != ids[2]


@pytest.mark.parametrize(
    "story",
    [
        [[], [], FIRST[:1], FIRST[:2], FIRST],
        [FIRST[:1], [], FIRST[1:2], FIRST[2:4]],
        [FIRST[:2], [], []],
        [FIRST, FIRST[:4]],
    ],
)
def test_a_nearly_empty_card_is_no_swap(trap, story):
    for seed, on in enumerate(story):
        trap.show(photo(on, weather.sun, seed))
    assert totals(trap) == [len({piece for on in story for piece in on})]


@pytest.mark.parametrize("number", [1, 2, 3, 12])
@pytest.mark.parametrize("quarters", [1, 2])
def test_a_card_hung_back_turned_is_the_same_card(trap, number, quarters):
    trap.show(photo(FIRST[:number]))
    ids = set(trap.on_card)
    trap.show(exposed(moved(np.rot90(photo(FIRST[:number]), quarters).copy(), 12, -9, 1)))
    assert (totals(trap), set(trap.on_card)) == ([number], ids)


def test_a_card_seen_askew_and_from_further_off_goes_on_counting(trap):
    trap.show(photo(FIRST[:10]))
    trap.show(moved(photo(FIRST[:10]), degrees=25, zoom=0.85))
    assert total(trap.show(moved(photo(FIRST), degrees=25, zoom=0.85)), "new") == 2
    assert totals(trap) == [12]


def test_a_blank_between_two_frames_of_a_card_is_no_card(trap):
    shown = [trap.show(photo(on)) for on in (FIRST[:10], [], FIRST)]
    assert (total(shown[2], "new"), totals(trap), events(trap)) == (2, [12], ["opened"])
    (day,) = trap.cards()[0].days
    assert day.unusable_frames == 1


def test_another_card_in_between_keeps_its_catches(trap):
    for on in (FIRST, SECOND, FIRST):
        trap.show(photo(on))
    assert totals(trap) == [12, 7]
    assert [card.closed is None for card in trap.cards()] == [True, False]


@pytest.fixture
def session(tmp_path, model, trapline):
    """Show frames or give commands, each to a store that is opened anew."""

    class Session:
        frames = 0

        def show(self, *frames):
            with replay(tmp_path, model) as trap:
                trap.frames = self.frames
                for pixels in frames:
                    counts = trap.show(pixels)
                self.frames, self.on_card = trap.frames, trap.on_card
                self.messages = trap.messages("catches")
            return counts

        def card(self, *action):
            return trapline("card", *action, "--state", tmp_path)

        def cards(self):
            return json.loads(trapline("report", "--state", tmp_path, "--json").out)["cards"]

    return Session()


def test_a_declared_card_closes_the_old_one_whatever_is_in_view(session):
    old = session.show(photo(FIRST))
    assert old.card_id in session.card("new").out
    assert "already" in session.card("new").out
    closed, waiting = session.cards()
    assert closed["closed"]
    assert (waiting["counts"], waiting["days"]) == ({}, [])
    assert session.show(photo(FIRST, weather.dark)).card_total is None
    new = session.show(photo(FIRST), photo(FIRST))
    assert (new.card_id, new.card_total) == (waiting["card_id"], old.card_total)
    closed, opened = session.cards()
    assert closed["opened"] < closed["closed"] == opened["opened"]
    assert session.card().out.count("%") == 2


@pytest.mark.parametrize("quarters", [0, 2])
def test_undo_keeps_old_ids_and_what_was_caught_since(session, quarters):
    def turned(on):
        return exposed(np.rot90(photo(on), quarters))

    old = session.show(photo(FIRST[:6]), photo(FIRST[:8]))
    ids = set(session.on_card)
    session.card("new")
    session.show(turned(FIRST[1:9]), turned(FIRST[1:11]))
    assert session.card("undo").status == 0
    counts = session.show(turned(FIRST[1:]))
    assert counts.card_id == old.card_id
    assert [total(counts, which) for which in ("new", "on_card", "card_total")] == [1, 11, 12]
    assert len(ids & set(session.on_card)) == 7
    (card,) = session.cards()
    (day,) = card["days"]
    assert (day["usable_frames"], caught_in(day)) == (5, 6)
    published = [one["catch_id"] for message in session.messages for one in message["catches"]]
    assert len(published) == len(set(published)) == 6


def test_an_undone_swap_is_not_called_again_and_only_one_can_be_undone(session):
    session.show(photo(SECOND), photo(FIRST))
    session.card("new")
    session.show(photo([]))
    session.card("undo")
    counts = session.show(photo([]))
    assert (total(counts, "on_card"), total(counts, "card_total")) == (0, 12)
    again = session.card("undo")
    assert (again.status, len(session.cards())) == (2, 2)
    assert "no change of card to undo" in again.err


def test_undo_after_another_card_keeps_the_two_apart(session):
    first = session.show(photo(FIRST[:10]))
    session.card("new")
    session.show(photo(SECOND))
    assert "shows other insects" in session.card("undo").out
    counts = session.show(photo(FIRST))
    assert (counts.card_id, total(counts, "new")) == (first.card_id, 2)
    assert [sum(one["counts"].values()) + one["abstentions"] for one in session.cards()] == [12, 7]


@pytest.mark.parametrize("after", [FIRST[1:9], SECOND, []])
def test_redo_puts_back_what_an_undo_changed(session, after):
    session.show(photo(FIRST[:6]), photo(FIRST[:8]))
    session.card("new")
    session.show(photo(after))
    before, ids = session.cards(), set(session.on_card)
    for action in ("undo", "redo"):
        assert session.card(action).status == 0
    assert [one | {"closed": 0} for one in session.cards()] == [
        one | {"closed": 0} for one in before
    ]
    assert "no undo to take back" in session.card("redo").err
    counts = session.show(photo(after))
    assert (counts.card_id, set(session.on_card)) == (before[1]["card_id"], ids)


def test_redo_gives_the_new_card_what_came_since_and_no_id_is_given_twice(session):
    session.show(photo(FIRST[:6]))
    session.card("new")
    new = session.show(photo(FIRST[:7]))
    session.card("undo")
    session.show(photo(FIRST[:9]))
    session.card("redo")
    counts = session.show(photo(FIRST[:10]))
    assert (counts.card_id, total(counts, "new")) == (new.card_id, 1)
    assert [sum(one["counts"].values()) + one["abstentions"] for one in session.cards()] == [6, 10]
    session.card("undo")
    assert total(session.show(photo(FIRST)), "card_total") == 12


def test_declaring_a_swap_that_the_trap_has_just_noticed_adds_no_card(session):
    session.frames = (clock.now() - START) // INTERVAL - 1
    session.show(photo(FIRST), photo(SECOND))
    assert "just noticed" in session.card("new").out
    assert len(session.cards()) == 2
    session.card("new")
    assert len(session.cards()) == 3


def test_undo_makes_no_arrival_of_what_the_old_card_passed_over(session, model, monkeypatch):
    detect = model.detect

    def missing_the_weakest(*arguments):
        boxes, scores = detect(*arguments)
        return boxes[scores > scores.min()], scores[scores > scores.min()]

    with monkeypatch.context() as patch:
        patch.setattr(model, "detect", missing_the_weakest)
        assert total(session.show(photo(FIRST[:11])), "card_total") == 10
    session.card("new")
    session.show(photo(FIRST))
    session.card("undo")
    (card,) = session.cards()
    (day,) = card["days"]
    assert [caught_in(card), caught_in(day)] == [12, 1]


def test_undo_before_any_frame(session):
    old = session.show(photo(FIRST))
    session.card("new")
    session.card("undo")
    counts = session.show(photo(FIRST))
    assert (counts.card_id, counts.on_card, len(session.cards())) == (old.card_id, old.on_card, 1)


def test_a_running_trap_is_asked(trapline, tmp_path):
    folder, state = tmp_path / "photos", tmp_path / "state"
    folder.mkdir()

    def add_photo(number):
        cv2.imwrite(str(folder / f"{START + number * INTERVAL:%Y%m%dT%H%M%SZ}.jpg"), photo(FIRST))

    def seen():
        done = trapline("report", "--state", state, "--json")
        return done.status == 0 and sum(bool(c["image"]) for c in json.loads(done.out)["cards"])

    add_photo(0)
    command = [sys.executable, "-m", "trapline", "run", "--source", folder, "--state", state]
    with subprocess.Popen(command) as process:
        try:
            wait_until(seen)
            assert "is closed" in trapline("card", "new", "--state", state).out
            add_photo(1)
            wait_until(lambda: seen() == 2)
        finally:
            process.terminate()
    assert not list(state.glob("*.request"))


def test_a_filling_card_raises_one_alert_until_it_is_changed(tmp_path, model):
    flies = scatter(20, kinds=["fly"])
    with replay(tmp_path, model, warn_coverage=0.035) as trap:
        shares = [trap.show(photo(flies[:number])).coverage for number in (4, 8, 18, 20)]
        trap.ledger.declare_card()
        shares.append(trap.show(photo([])).coverage)
        assert shares[4] == 0 < shares[0] < shares[1] < 0.035 < shares[2] < shares[3] < 0.1
        states = [
            one["state"] for one in trap.messages("alerts") if one["condition"] == "card_full"
        ]
        assert states == ["raised", "cleared"]
