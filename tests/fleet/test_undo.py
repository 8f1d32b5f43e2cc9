"""After any swaps, undos and corrections, subscribers have what the trap has. Cards are drawn."""

import random
from collections import Counter
from contextlib import closing, suppress
from dataclasses import replace
from datetime import date, timedelta, timezone

import pytest

from support.asking import ask
from support.replay import START
from support.reviewer import act_at_random
from support.scenes import photo, scatter
from support.stored import records, store
from support.teaching import INSECTS, KNOWN, learn, teach
from trapline.cameras.simulated import frame_of
from trapline.errors import ChangeError
from trapline.reports.daily import catch_so_far, daily_catches
from trapline.reports.days import without_doubtful_zeros
from trapline.simulator.timelapse import Shot
from trapline.store.catches import catches_of, new_ever
from trapline.store.edits import latest_edits
from trapline_fleet.intake.reading import Delivery
from trapline_fleet.storage.database import Database
from trapline_fleet.storage.queries import unnamed
from trapline_fleet.storage.traps import read_traps

DAY_KEYS = "date", "counts", "abstentions", "day_status", "exposed_hours"
STEPS = ["land"] * 4 + ["undo", "redo", "name"] * 2 + ["new", "swap", "night", "dark"]
KINDS = ("whitefly", "fly")


def catches(trap):
    return [row for card in trap.cards() for row in catches_of(trap.db, card.card_id)]


def story(trap, rng, steps):
    """Do each step to a real ledger, and yield after it."""
    cards = [scatter(16, seed, KINDS) for seed in (1, 2)]
    shown, hung = [6, 5], 0
    for step in steps:
        if step in ("undo", "redo", "new"):
            with suppress(ChangeError):
                ask(trap, step)
        elif step == "name":
            for _ in range(6):
                act_at_random(trap.db, trap.outbox, rng)
            trap.restart()
        elif step == "night":
            trap.frames += 72
        elif step == "dark":
            trap.show(photo([]) // 32)
        else:
            hung ^= step == "swap"
            shown[hung] += rng.randint(1, 2)
            # One has escaped from some frames, so that it can seem new on a second card.
            insects = cards[hung][rng.randint(0, 1) : shown[hung]]
            for _ in range(3 if step == "swap" else 1):
                trap.show(photo(insects))
        yield


def own_view(trap):
    last = date.fromisoformat(max(day.date for card in trap.cards() for day in card.days))
    days = daily_catches(trap.db, START.date(), last, timezone.utc)
    cards = {
        one.card_id: (one.counts, one.abstentions, "closed" if one.closed else "open")
        for one in trap.cards()
        if one.image
    }
    # Subscribers get a picture only of what the trap itself would not name.
    sent = {message["catch_id"] for message in trap.messages("abstentions")}
    unnamed = (row for row in catches(trap) if row["abstention"] and row["id"] in sent)
    pictures = {row["id"]: row["card_id"] for row in unnamed}
    exported = (without_doubtful_zeros(dict(zip(DAY_KEYS, day, strict=False))) for day in days)
    return [tuple(day.values()) for day in exported], cards, pictures


def fleet_view(database):
    assert not records(database, "rejects")
    days = [tuple(map(day.get, DAY_KEYS)) for day in records(database, "days")]
    cards = {
        one["card_id"]: (one["counts"], one["abstentions"], one["state"])
        for one in records(database, "cards")
    }
    with database.reading() as connection:
        rows = unnamed(connection, "test", read_traps(connection, "test")["test"], 999, 0)
    return days, cards, {row.catch_id: row.card_id for row in rows if row.crop_seq}


def added_up(messages):
    """Total the arrivals as a subscriber to release 0.4.0 would, by that release's fields."""
    caught, arrived = Counter(), set()
    for message in messages:
        for row in message["catches"]:
            caught[row["label"]] += 1
            arrived.add(row["catch_id"])
        for row in message["revisions"]:
            if row["catch_id"] in arrived and not row["already_there"]:
                caught[row["old_label"]] -= not row["old_dismissed"]
                caught[row["label"]] += not row["dismissed"]
    return {label: number for label, number in caught.items() if number}


def follow(trap, database, steps, rng, folder):
    """Check the subscribers after each step, and then a fleet that hears all twice, jumbled."""
    sent = []
    for _ in steps:
        news = trap.outbox.unsent(len(sent), 999)
        sent += [Delivery(row.topic, row.payload.encode()) for row in news]
        store(database, sent[len(sent) - len(news) :])
        assert fleet_view(database) == own_view(trap)
        assert added_up(trap.messages("catches")) == new_ever(trap.db)

    jumbled = rng.sample(sent * 2, 2 * len(sent))
    with closing(Database(str(folder / "jumbled.db"), create=True)) as other:
        for start in range(0, len(jumbled), 20):
            store(other, jumbled[start : start + 20])
        assert fleet_view(other) == own_view(trap)


@pytest.mark.parametrize("seed", range(2))
def test_the_fleet_equals_the_trap_after_every_step(trap, database, tmp_path, seed):
    rng = random.Random(seed)
    opening = ["land", "land", "night", "new", "land", "land", "name", "night", "undo"]
    follow(trap, database, story(trap, rng, opening + rng.choices(STEPS, k=16)), rng, tmp_path)


@pytest.mark.parametrize(
    ("untrusted", "trusted", "statuses"),
    [
        ((50, 60), (71, 95), "no_data incomplete incomplete whole"),
        ((60, 80), (95, 119), "no_data incomplete incomplete incomplete whole"),
        ((48,), (49, 71), "no_data whole whole"),
    ],
)
def test_hours_under_a_wrong_clock_leave_the_same_days_incomplete_everywhere(
    trap, database, untrusted, trusted, statuses
):
    insects = scatter(12, kinds=("whitefly",))
    for number, hour in enumerate((23, 47, *untrusted, *trusted), start=4):
        shot = Shot(START + timedelta(hours=hour), photo(insects[:number]), 0, [], [])
        frame = replace(frame_of(shot), is_dated=hour not in untrusted)
        trap.ledger.record(frame, frame.digest(), shot.pixels)
    store(database, [Delivery(row.topic, row.payload.encode()) for row in trap.outbox.everything()])
    days = own_view(trap)[0]
    assert [day[3] for day in days] == statuses.split()
    assert fleet_view(database)[0][:-1] == days
    [card] = trap.cards()
    assert [day.day_status for day in card.days if day.clock_trusted] == statuses.split()
    unnamed_so_far = catch_so_far(trap.db, date(2026, 6, 3), timezone.utc).number(None)
    assert unnamed_so_far == (None if "incomplete" in statuses else 0)


def test_the_fleet_follows_a_taught_species_through_all_that_befalls_it(trap, database, tmp_path):
    def undo_edit():
        ask(trap, "undo_edit", edit=latest_edits(trap.db, 1)[0].id)

    def steps():
        teach(trap)
        for number, change in enumerate(
            [
                lambda: None,
                lambda: ask(trap, "new"),
                lambda: ask(trap, "rename", label="fly", to="gnat"),
                lambda: ask(trap, "merge", label="gnat", into="whitefly"),
                undo_edit,
                lambda: ask(trap, "undo"),
                lambda: ask(trap, "forget", label="gnat"),
                undo_edit,
                lambda: ask(trap, "redo"),
            ]
        ):
            change()
            yield
            learn(trap)
            trap.frames += 72
            trap.show(photo(INSECTS[: KNOWN + number]))
            yield
        assert [day[1] and day[1].get("gnat") for day in own_view(trap)[0]].count(0) >= 2

    follow(trap, database, steps(), random.Random(0), tmp_path)


def test_what_is_taught_while_a_card_is_reopened_holds_after_the_redo(trap, database, tmp_path):
    def steps():
        trap.show(photo(INSECTS[:KNOWN]))
        ask(trap, "new")
        teach(trap)
        for action, details, label in (
            ("rename", {"label": "fly", "to": "gnat"}, "gnat"),
            ("undo", {}, "gnat"),
            ("rename", {"label": "gnat", "to": "midge"}, "midge"),
            ("redo", {}, "midge"),
        ):
            trap.frames += 72
            trap.show(photo(INSECTS[:KNOWN]))
            ask(trap, action, **details)
            learn(trap)
            yield
            assert {day[1].get(label) for day in own_view(trap)[0][1:]} == {0}
        old, new = trap.cards()
        assert old.closed
        assert old.counts["midge"] == new.counts["midge"] == 16

    follow(trap, database, steps(), random.Random(0), tmp_path)
