import copy
import json
import random
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta, timezone
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.scenes import photo, scatter
from support.simulated_trap import SimulatedTrap, altered
from support.stored import message_count, on_both, records, store, stored_totals, true_totals
from trapline.ledger.changes import CardChanges
from trapline.reports.report import build_report
from trapline_fleet import sequence
from trapline_fleet.intake.reading import Delivery
from trapline_fleet.settings import ServiceConfig
from trapline_fleet.views.sheets import Sheets

START = datetime(2026, 6, 1, 8, tzinfo=timezone.utc)


def opened(trap_id="a", **options):
    trap = SimulatedTrap(trap_id, START, **options)
    trap.open_card(["whitefly"])
    return trap


def days(database, *keys):
    return [tuple(day[key] for key in keys) for day in records(database, "days")]


@given(st.lists(st.integers(1, 30)), st.integers(0, 35))
def test_runs_hold_exactly_what_was_added(seqs, last):
    runs = []
    for index, seq in enumerate(seqs):
        assert sequence.add(runs, seq, seq / 2) == (seq not in seqs[:index])
    missing = [n for gap in sequence.gaps(runs, last) for n in range(gap.first, gap.last + 1)]
    assert missing == sorted(set(range(1, max([last, *seqs]) + 1)) - set(seqs))
    assert all((run.began, run.ended) == (run.first / 2, run.last / 2) for run in runs)
    assert len(runs) == len(sequence.union(runs))


@on_both
def test_any_order_with_any_duplicates_gives_the_same_tables(database):
    rng, traps, shuffled = random.Random(0), [], []
    for seed in range(10):
        zone = ZoneInfo(rng.choice(["Asia/Kathmandu", "America/Los_Angeles"]))
        trap = SimulatedTrap(f"trap-{seed}", START, zone=zone).live(60, minutes=40)
        trap.time += timedelta(seconds=1)
        trap.new_store()
        trap.live(60, minutes=40).health()
        traps.append(trap)
        store(database, trap.deliveries)
        twin = f"twin-{seed}"
        for one in trap.deliveries:
            renamed = altered(one, trap=twin)._replace(topic=one.topic.replace(trap.id, twin))
            shuffled += [renamed] * rng.choice([1, 1, 2, 3])
    assert stored_totals(database) == true_totals(*traps)
    seen = b"".join(one.payload for one in shuffled)
    assert all(word in seen for word in (b"reopened", b'into": "', b'"dismissed": true'))

    rng.shuffle(shuffled)
    while shuffled:
        store(database, shuffled[: (size := rng.randint(1, 400))])
        del shuffled[:size]
    for table in ("days", "cards"):
        rows = [{**row, "trap": row["trap"][5:]} for row in records(database, table)]
        assert rows[: len(rows) // 2] == rows[len(rows) // 2 :]
    assert message_count(database) == 2 * sum(len(trap.deliveries) - 1 for trap in traps)
    assert not records(database, "rejects")


@on_both
def test_writers_that_race_count_each_message_once(database):
    traps = [SimulatedTrap(f"trap-{n}", START).live(40) for n in range(6)]
    deliveries = [one for trap in traps for one in trap.deliveries]

    def write(seed):
        mixed = random.Random(seed).sample(deliveries, len(deliveries))
        for start in range(0, len(mixed), 40):
            store(database, mixed[start:][:40])

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(write, range(3)))
    assert stored_totals(database) == true_totals(*traps)
    assert not records(database, "rejects")


def test_it_agrees_with_a_real_ledgers_report(database, trap):
    insects = scatter(14)
    for scene in (insects[:8], insects[:10], None, insects[:12], "new", insects[:12], insects):
        if scene == "new":
            with trap.db.atomic():
                trap.ledger.declare_card()
        else:
            trap.show(photo(scene) if scene else photo(insects) // 32)
    with trap.db.atomic():
        CardChanges(trap.db, trap.outbox).undo()
    rows = trap.outbox.everything()
    store(database, [Delivery(row.topic, row.payload.encode()) for row in reversed(rows)])

    (card,), (stored,) = trap.cards(), records(database, "cards")
    assert (stored["card_id"], stored["state"]) == (card.card_id, "open")
    assert (stored["counts"], stored["abstentions"]) == (card.counts, card.abstentions)
    day, keys = records(database, "days")[0], ("date", "usable_frames", "unusable_frames", "counts")
    own = json.loads(build_report(trap.db).as_json())["cards"][0]["days"][0]
    assert [day[key] for key in keys] == [own[key] for key in keys]
    assert sum(day["counts"].values()) + (day["abstentions"] or 0) == 6


def test_no_data_is_not_zero(database):
    trap = opened()
    trap.frame(quality="dark", minutes=24 * 60)
    trap.frame(minutes=48 * 60)
    store(database, trap.deliveries)
    assert days(database, "date", "counts", "abstentions") == [
        ("2026-06-01", None, None),
        ("2026-06-02", None, None),
        ("2026-06-03", None, None),
        ("2026-06-04", dict.fromkeys(trap.labels, 0), 0),
    ]


def test_a_missing_message_makes_no_zero_and_spoils_no_card_total(database):
    trap = opened()
    trap.frame(["macrolophus"])
    trap.frame(["whitefly"] * 9)
    lost = trap.deliveries.pop(-2)
    trap.frame(minutes=24 * 60)
    store(database, trap.deliveries)
    zeros = dict.fromkeys(trap.labels, 0)
    assert days(database, "complete", "counts") == [(False, {"macrolophus": 1}), (True, zeros)]
    assert records(database, "cards")[0]["counts"]["whitefly"] == 10
    store(database, [lost])
    # The card was hung on that day, so it has no zeros even now.
    caught = {"whitefly": 9, "macrolophus": 1}
    assert days(database, "complete", "counts", "abstentions")[0] == (True, caught, None)


def test_the_days_in_the_midst_of_a_gap_are_incomplete_too(database):
    trap = opened()
    heard = len(trap.deliveries)
    for _ in range(3):
        trap.frame(["whitefly"], minutes=24 * 60)
    del trap.deliveries[heard:-1]
    store(database, trap.deliveries)
    assert days(database, "complete") == [(False,)] * 4


def test_days_that_two_stores_counted_are_not_added_up(database):
    trap, twin = opened(), opened(seed=1)
    for one, frames in ((trap, 3), (twin, 1)):
        for _ in range(frames):
            one.frame(["whitefly"], minutes=24 * 60)
    store(database, trap.deliveries + twin.deliveries)
    numbers = [counts and counts["whitefly"] for (counts,) in days(database, "counts")]
    assert (numbers, days(database, "complete")[1:3]) == ([None, None, 1, 1], [(False,), (True,)])
    assert "clash" in [
        row["need"] for row in records(database, "service", now=trap.time.timestamp())
    ]


def test_an_obstacle_that_passed_for_a_card_saw_nothing(database):
    trap = opened()
    real = trap.card
    trap.time += timedelta(days=1)
    trap.open_card()
    trap.frame()
    trap.time += timedelta(days=1)
    trap.reopen(real, was_obstacle=True)
    store(database, trap.deliveries)
    assert days(database, "usable_frames", "unusable_frames", "counts")[1] == (0, 2, None)


@pytest.mark.parametrize(("is_trusted", "day"), [(True, "2026-06-01"), (False, "unknown")])
def test_a_catch_that_is_found_late_goes_to_the_day_on_which_it_first_showed(
    database, is_trusted, day
):
    trap = opened()
    trap.frame(["whitefly"], minutes=24 * 60)
    (row,) = json.loads(trap.deliveries[-2].payload)["catches"]
    row |= {"caught": "2026-06-01T23:50:00Z", "caught_trusted": is_trusted, "already_there": False}
    trap.deliveries[-2] = altered(trap.deliveries[-2], catches=[row])
    store(database, trap.deliveries)
    assert stored_totals(database)["a"][0] == {day: {"whitefly": 1}}


def test_catches_under_a_wrong_clock_are_kept_without_a_date(database):
    trap = opened()
    trap.time, trap.clock_trusted = datetime(1970, 1, 1, tzinfo=timezone.utc), False
    trap.frame(["whitefly"])
    store(database, trap.deliveries)
    assert stored_totals(database)["a"][0] == {"unknown": {"whitefly": 1}}


def test_a_lost_store_leaves_its_card_and_repeats_no_catch(database):
    trap = opened()
    trap.frame(["whitefly"])
    trap.new_store()
    trap.card, trap.time = None, trap.time + timedelta(hours=1)
    trap.open_card(["whitefly"] * 2)
    store(database, trap.deliveries)
    assert [card["state"] for card in records(database, "cards")] == ["left", "open"]
    assert stored_totals(database)["a"][0] == {"2026-06-01": {"whitefly": 1}}


@pytest.mark.parametrize("order", [1, -1])
def test_a_restored_store_gives_ids_out_again_and_renames_what_it_remembers(database, order):
    trap = opened()
    (remembered,) = trap.frame([None])
    backup = copy.deepcopy(trap)
    forgotten = trap.frame(["whitefly", None])

    # It draws the same IDs again: one is on the card already, and one is a new insect.
    backup.store_id, backup.seq, backup.time = "restored", 0, START + timedelta(hours=1)
    backup.deliveries.clear()
    assert backup.frame(["macrolophus", "macrolophus"]) == forgotten
    rows = json.loads(backup.deliveries[0].payload)["catches"]
    backup.deliveries[0] = altered(backup.deliveries[0], catches=rows[:1])
    backup.revise(forgotten[1], "nesidiocoris")
    backup.revise(remembered, "whitefly")

    for one in (trap.deliveries + backup.deliveries)[::order]:
        store(database, [one])
    caught = {"whitefly": 2, "macrolophus": 1, None: 1}
    assert stored_totals(database)["a"] == ({"2026-06-01": caught}, backup.true_cards())


def test_cloned_traps_that_share_a_store_are_told_apart(database):
    first, second = opened("a"), SimulatedTrap("b", START)
    second.store_id = first.store_id
    second.live(5)
    store(database, first.deliveries + second.deliveries)
    assert stored_totals(database) == true_totals(first, second)


def test_messages_of_later_releases_are_taken(database):
    trap = opened()
    trap.revise(*trap.frame(["whitefly", None])[:1], "macrolophus")
    trap.health()

    def later_release(fields):
        if "counts" not in fields and {"schema", "catch_id", "latitude"} & set(fields):
            fields["from_the_future"] = [1]
        return fields

    trap.frame(quality="dark")
    trap.deliveries[-1] = altered(trap.deliveries[-1], quality="frosted")
    unknown = altered(trap.alert("x", "y"), schema="trapline/weather/1")
    trap.deliveries[-1] = unknown._replace(topic="trapline/a/weather")
    trap.deliveries.append(trap.health()._replace(topic="trapline/a/battery"))
    trap.frame()
    for topic, payload, _ in trap.deliveries:
        fields = json.loads(payload, object_hook=later_release)
        store(database, [Delivery(topic, json.dumps(fields).encode())])
    assert not records(database, "rejects")
    assert stored_totals(database) == true_totals(trap)
    assert days(database, "complete", "unusable_frames") == [(True, 1)]


@on_both
def test_malformed_messages_are_set_aside_and_the_rest_is_stored(database):
    trap = opened()
    trap.frame(["whitefly"])
    catches, counts = trap.deliveries[-2:]
    nameless = [{**json.loads(catches.payload)["catches"][0], "label": None}]
    bad = {
        "expected value": counts._replace(payload=b"\xff\x00{"),
        "EOF while parsing": counts._replace(payload=counts.payload[:-9]),
        "it must be a section": counts._replace(payload=b"[1]"),
        "recursion": counts._replace(payload=b'{"x":' + b"[" * 9000),
        "the limit is 128,000": altered(counts, image="x" * 200_000),
        "equal to 9007199254740992": altered(counts, seq=2**70),
        "seq: it must be a whole number": altered(counts, seq=True),
        "timezone": altered(counts, time="2026-06-01T10:00:00"),
        "card_total.whitefly": altered(counts, card_total={"whitefly": -1}),
        "coverage: it must be a number": altered(counts, coverage=float("nan")),
        "has `new`": altered(counts, new=None),
        "NUL": altered(counts, card_id="a\0"),
        "at most 200 characters": altered(counts, store_id="x" * 3000),
        "upgrade the collector": altered(counts, schema="trapline/counts/2"),
        "not the one in its topic": counts._replace(topic="trapline/other/counts"),
        "either a label": altered(catches, catches=nameless),
        "online, offline or stopped": Delivery("trapline/a/status", b"asleep"),
        "TRAP/KIND": Delivery("trapline//counts", b"{}"),
    }
    ignored = [Delivery("trapline/a/check", b"{}"), Delivery("trapline/a/counts", b"")]
    store(database, [*bad.values(), *ignored, *trap.deliveries])
    store(database, bad.values())
    reasons = [row["reason"] for row in records(database, "rejects")]
    assert len(reasons) == len(bad)
    assert [part for part in bad if not any(part in reason for reason in reasons)] == []
    assert stored_totals(database) == true_totals(trap)


@pytest.mark.parametrize("time", ["0001-01-01T00:00:00+23:00", "9999-12-31T23:59:59-23:00"])
def test_an_absurd_time_is_a_wrong_clock(database, time):
    trap = opened()
    trap.frame()
    store(database, [altered(one, time=time) for one in trap.deliveries])
    assert days(database, "date") == [("unknown",)]


def test_a_message_that_the_database_refuses_holds_up_no_other(database):
    with database.writing() as connection:
        connection.exec_driver_sql(
            "CREATE TRIGGER fussy BEFORE INSERT ON messages WHEN NEW.trap = 'b' AND NEW.seq = 2 "
            "BEGIN SELECT RAISE(ABORT, 'not this one'); END"
        )
    first, second = opened("a").live(9), opened("b")
    store(database, second.deliveries + first.deliveries)
    assert stored_totals(database)["a"] == true_totals(first)["a"]
    (reject,) = records(database, "rejects")
    assert "not this one" in reject["reason"]


def test_only_the_latest_rejects_are_kept(database, monkeypatch):
    monkeypatch.setattr("trapline_fleet.intake.rejects.KEPT", 3)
    store(database, [Delivery("trapline/a/counts", b"%d" % n) for n in range(9)])
    assert len(records(database, "rejects")) == 3


def test_a_name_that_was_taken_back_keeps_no_column(database):
    trap = opened()
    misspelt, kept = trap.frame([None, None])
    for catch_id, label in ((misspelt, "thrps"), (kept, "aphid"), (misspelt, None)):
        trap.revise(catch_id, label)
    store(database, trap.deliveries)
    with database.reading() as connection:
        header = Sheets(connection, ServiceConfig(), 0).named("days").header
    assert header[6:-3] == ["aphid", "macrolophus", "nesidiocoris", "whitefly"]
