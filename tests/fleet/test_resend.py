import json
from datetime import datetime, timezone

from support.simulated_trap import SimulatedTrap, altered
from support.stored import records, store
from trapline.messages.command import Command
from trapline.messages.kinds import CommandResult
from trapline_fleet.intake.reading import Delivery
from trapline_fleet.intake.resend import due_requests, hurry_requests

START = datetime(2026, 6, 1, tzinfo=timezone.utc)
NOW = START.timestamp()


def quiet_trap(frames, trap_id="a"):
    trap = SimulatedTrap(trap_id, START)
    trap.open_card()
    for _ in range(frames):
        trap.frame(minutes=1)
    return trap


def asked(database, seconds):
    return [Command(**json.loads(payload)) for _, payload in due_requests(database, NOW + seconds)]


def test_a_gap_is_asked_for_ever_more_seldom_until_the_trap_is_back(database):
    trap = quiet_trap(20)
    store(database, trap.deliveries[:9] + trap.deliveries[12:], NOW)
    times = [second for second in range(0, 100, 2) if asked(database, second)]
    assert times == [2, 8, 18, 38, 78]
    store(database, [Delivery("trapline/a/status", b"online")], NOW + 100)
    (command,) = asked(database, 103)
    assert command.from_seq <= 10
    assert command.to_seq == 12
    store(database, trap.deliveries, NOW + 104)
    assert not asked(database, 10**6)


def test_a_long_pause_is_cut_short_when_the_collector_has_connected_again(database):
    trap = quiet_trap(20)
    store(database, trap.deliveries[:9] + trap.deliveries[12:], NOW)
    assert all(asked(database, day * 86_400) for day in range(1, 15))
    later = 14 * 86_400 + 60
    assert not asked(database, later)
    hurry_requests(database, NOW + later)
    assert asked(database, later + 3)[0].to_seq == 12


def test_health_shows_that_the_last_messages_are_missing(database):
    trap = quiet_trap(20)
    store(database, [*trap.deliveries[:10], trap.health(outbox_depth=5)], NOW)
    assert asked(database, 3)[0].to_seq == 17


def test_a_long_history_comes_in_parts_with_the_newest_first(database):
    trap = quiet_trap(2000)
    store(database, [trap.deliveries[-1]._replace(is_retained=True)], NOW)
    ends = []
    for second in range(3, 30, 3):
        for command in asked(database, second):
            ends.append(command.to_seq)
            store(database, trap.deliveries[command.from_seq - 1 : command.to_seq], NOW + second)
    assert (len(ends), ends[0]) == (3, 2001)
    assert all(day["complete"] for day in records(database, "days"))


def test_what_the_trap_has_deleted_is_given_up_and_its_day_stays_marked(database):
    trap = quiet_trap(20)
    store(database, trap.deliveries[9:], NOW)
    (command,) = asked(database, 3)
    store(
        database,
        [trap.send(CommandResult(command_id=command.id, ok=True, detail="", resent=0))],
        NOW,
    )
    assert not asked(database, 10**6)
    assert [day["complete"] for day in records(database, "days")] == [False]
    assert records(database, "service", now=NOW)[0]["need"] == "none"


def test_a_malformed_message_is_not_asked_for_again(database):
    trap = quiet_trap(5)
    trap.deliveries[3] = altered(trap.deliveries[3], quality=7)
    store(database, trap.deliveries, NOW)
    assert not asked(database, 10**6)
    assert [day["complete"] for day in records(database, "days")] == [False]


def test_a_renamed_trap_is_not_asked_for_its_past_for_ever(database):
    trap = quiet_trap(5)
    trap.id = "b"
    trap.frame()
    store(database, trap.deliveries, NOW)
    assert sum(len(asked(database, hour * 3600)) for hour in range(1, 9)) == 3
