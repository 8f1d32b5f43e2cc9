"""What a collector tells people, and what it does not."""

import json
import time
from datetime import timedelta
from functools import partial

import pytest

from support.broker import wait_until
from support.seasons import NOW, season, shown
from support.simulated_trap import SimulatedTrap
from support.stored import on_both, records, store
from trapline import clock
from trapline.config.alerts import NotifyConfig
from trapline.notifications.courier import Courier
from trapline.notifications.targets import targets_of
from trapline_fleet.notifications.limits import watch_limits
from trapline_fleet.notifications.sender import store_targets
from trapline_fleet.notifications.silence import watch_silence
from trapline_fleet.notifications.telling import release_alerts
from trapline_fleet.settings import FleetAlerts, ServiceConfig
from trapline_fleet.storage.alerts import sender_lock, sql_in
from trapline_fleet.storage.listening import note_pulse
from trapline_fleet.views.weeks.histories import Histories
from trapline_fleet.views.weeks.rows import rows_of
from trapline_fleet.views.weeks.sources import read_fleet

MINUTE, HOUR = 60, 3600


@pytest.fixture
def told(database, webhook, monkeypatch):
    """Let time pass at a collector, and return what it has sent since the last call."""
    targets = targets_of(NotifyConfig(urls=[webhook.start().url]))
    store_targets(database, targets)
    courier = Courier(
        targets, *(partial(sql_in, one) for one in (database.reading, database.writing))
    )
    real_time, ahead = time.time, [0]
    monkeypatch.setattr(time, "time", lambda: real_time() + ahead[0])
    monkeypatch.setattr("trapline_fleet.storage.listening._LAPSE_S", 20 * MINUTE)

    def after(minutes=0, reporting=(), is_listening=True):
        before = len(webhook.received)
        for step in [10] * (minutes // 10) + [minutes % 10]:
            ahead[0] += step * MINUTE
            store(database, [trap.health() for trap in reporting])
            if is_listening:
                with database.writing() as connection:
                    note_pulse(connection, time.time())
            watch_silence(database, ServiceConfig(), time.time())
            release_alerts(database, ServiceConfig(), time.time())
            courier.drain()
        return webhook.received[before:]

    return after


def titles(messages):
    return [one.title for one in messages]


def watching(trap_id, hours_ago=1, **options):
    trap = SimulatedTrap(trap_id, clock.now() - timedelta(hours=hours_ago), **options)
    trap.open_card()
    return trap


@on_both
def test_an_alert_is_told_once_with_its_pictures_however_often_it_comes(database, told):
    trap = watching("a", site="North\r\nBcc: <b>")
    trap.health(), trap.frame([None] * 3)
    trap.alert("unfamiliar_surge", "3 unfamiliar insects"), trap.alert("unfamiliar_surge", None)
    trap.alert("from_a_later_release", "x" * 5000)
    store(database, trap.deliveries * 2)
    surge, unknown = told()
    assert surge.title == r"Many unfamiliar insects: a (North\r\nBcc: <b>)"
    assert (surge.jpeg[:2], unknown.jpeg, len(unknown.body) < 700) == (b"\xff\xd8", None, True)
    store(database, trap.deliveries)
    assert told() == []


def test_a_traps_past_and_its_nights_are_not_told_but_a_lost_message_is(database, told):
    trap = SimulatedTrap("a", clock.now().replace(hour=19) - timedelta(days=9))
    trap.open_card()
    past = trap.alert("card_old", "it is old")
    for _ in range(3):
        trap.frame(quality="dark", minutes=60)
    trap.alert("camera_blind", "nothing could be counted in the last 3 frames (dark)")
    store(database, [one for one in trap.deliveries if one is not past])
    store(database, [past])
    assert told() == []
    trap.frame(quality="dark", minutes=14 * 60)
    trap.time = clock.now() + timedelta(seconds=1)
    lost = trap.alert("card_full", "it is full")
    store(database, [trap.deliveries[-2], trap.alert("card_full", None), lost])
    assert titles(told()) == ["The camera is blind: a", "The card is full: a"]


@on_both
def test_a_silent_trap_and_its_return_are_told_once_and_a_restart_is_not(database, told):
    traps = [watching(name) for name in "abc"]
    assert told(0, traps) == []
    traps[0].status("offline")
    store(database, traps[0].deliveries[-1:])
    assert told(50, traps[1:]) == []
    assert titles(told(60, traps[1:])) == ["A trap is silent: a"]
    traps[0].status("online")
    store(database, traps[0].deliveries[-1:])
    assert titles(told(30, traps)) == ["Heard again: a"]


def test_no_trap_is_blamed_for_the_broker_and_a_shared_fault_is_one_message(database, told):
    traps = [watching(f"trap-{number}") for number in range(30)]
    assert told(0, traps) == []
    assert titles(told(180, is_listening=False)) == ["The collector has lost its broker"]
    assert told(0) == []
    assert titles(told(4, traps)) == ["The collector has its broker again"]
    [silent] = told(90, traps[:5])
    assert (silent.title, "and 5 more" in silent.body) == ("25 traps are silent", True)
    assert titles(told(20, traps)) == ["25 traps are heard again"]


@pytest.mark.parametrize(
    ("qualities", "said"),
    [
        (["ok"], "The collector's Service page shows"),
        (["blocked"], "It has a fault: the last photo"),
        (["ok", "ok", "ok", "blocked"], "A fault is known at 1 of them."),
    ],
)
def test_a_trap_that_is_heard_again_is_not_said_to_be_well(database, told, qualities, said):
    traps = [watching(f"trap-{number}") for number in range(len(qualities))]
    told(0, traps)
    assert len(told(90)) == 1
    for trap, quality in zip(traps, qualities, strict=True):
        trap.frame(quality=quality, minutes=150)
        store(database, trap.deliveries)
    [message] = told(20, traps)
    assert said in message.body
    assert "nothing to do" not in message.body


def test_the_collectors_own_limits_are_watched(database, told):
    limits = FleetAlerts(per_week={"all": 5}, sites={"north": {"per_week": {"whitefly": 3}}})
    traps = [watching("a", 50, site="North"), watching("b", 50), watching("c", 24 * 9)]
    for trap, caught in zip(traps, ([], [None, None], [None, None]), strict=True):
        trap.health(), trap.frame(["whitefly"] * 3 + caught)
        store(database, trap.deliveries)
    for _ in range(2):
        watch_limits(database, limits, time.time())
    assert [one.body.split(";")[0] for one in told()] == [
        "Trap a (North): 3 new whitefly in 7 days",
        "Trap b: 5 new insects of all kinds in 7 days",
    ]


LIMIT = FleetAlerts(per_week={"whitefly": 100})


def table(database, now):
    with database.reading() as connection:
        fleet = read_fleet(connection, ServiceConfig(), LIMIT, Histories(2), now.timestamp())
    return rows_of(fleet.sources, "whitefly")


def test_a_blind_spells_catch_is_over_the_limit_only_where_the_table_says_so(database, told):
    now = clock.now()
    for name, weekly, blind in (
        ("under", 70, range(1, 15)),
        ("back for days", 70, range(4, 18)),
        ("over", 140, range(2, 15)),
    ):
        store(database, season(name, [weekly] * 3, now, blind=blind).deliveries)
    watch_limits(database, LIMIT, now.timestamp())
    (message,) = told()
    assert message.body.startswith(
        "Trap over: 280 new whitefly in 14 days, which is about 140 in 7 days; your limit is 100."
    )
    assert [row.source.id for row in table(database, now) if row.is_at_limit] == ["over"]


@pytest.mark.parametrize(
    ("weekly", "blind", "today", "cell", "is_over"),
    [
        (7, range(4, 20), 110, "129! in 20 d", True),
        (7, range(4, 20), 90, "109 in 20 d", False),
        # A trap allows as much for the days of a week to run long.
        (91, [8], 0, None, True),
        (91, [8, 9], 0, None, False),
    ],
)
def test_the_table_and_the_alerts_agree(database, told, weekly, blind, today, cell, is_over):
    trap = season("a", [weekly] * 3, NOW, blind=blind)
    trap.frame(["whitefly"] * today, minutes=0)
    store(database, trap.deliveries)
    watch_limits(database, LIMIT, NOW.timestamp())
    [row] = table(database, NOW)
    assert (len(told()), row.is_at_limit) == (is_over, is_over)
    assert cell is None or shown(row, "so far") == [cell]


def test_a_blind_spell_hides_no_outbreak_after_it_and_repeats_no_alert(database, told):
    now = clock.now()
    trap = season("a", [7, 7, 7], now, blind=range(4, 20))
    trap.frame(["whitefly"] * 110, minutes=0)
    store(database, trap.deliveries)
    watch_limits(database, LIMIT, now.timestamp())
    assert [one.body.split(";")[0] for one in told()] == ["Trap a: 112 new whitefly in 7 days"]
    watch_limits(database, LIMIT, (now + timedelta(days=9)).timestamp())
    trap.frame(["whitefly"] * 200, minutes=10 * 24 * 60)
    store(database, trap.deliveries)
    watch_limits(database, LIMIT, trap.time.timestamp())
    assert told() == []


@pytest.mark.parametrize(("minutes", "need"), [(None, "blind"), ((8 * 60, 18 * 60), "none")])
def test_a_camera_that_is_set_to_rest_needs_nobody(database, minutes, need):
    trap = SimulatedTrap("a", clock.now().replace(hour=18, minute=0) - timedelta(days=3))
    trap.open_card()
    for _ in range(48):
        trap.frame(minutes=60)
    trap.time += timedelta(hours=5)
    morning = clock.rfc3339(trap.time + timedelta(hours=9))
    trap.health(next_capture=morning, interval_s=3600, active_minutes=minutes)
    store(database, trap.deliveries, now := trap.time.timestamp())
    assert [row["need"] for row in records(database, "service", now=now)] == [need]


@on_both
def test_one_collector_sends_at_a_time(database):
    with sender_lock(database) as first, sender_lock(database) as second:
        assert (bool(first), second) == (True, None)
        first()
    with sender_lock(database) as third:
        assert third


def test_a_killed_collector_sends_what_waited_once(
    broker, spawn, trapline, webhook, database, db, tmp_path
):
    (config := tmp_path / "fleet.toml").write_text(f"[notify]\nurls = {json.dumps([webhook.url])}")
    options = "--config", config, "--db", db, "--broker", broker.start().url, "--web", "off"
    webhook.start().status_of = lambda _: 503
    collector, sender, trap = spawn("collect", *options), broker.subscribe(), watching("a")
    alert = trap.alert("card_full", "it is full")
    wait_until(lambda: sender.publish(*alert[:2]) or time.sleep(0.2) or webhook.tries, 60)
    collector.kill(), collector.wait()
    webhook.status_of = lambda _: 200
    collector = spawn("collect", *options)
    wait_until(lambda: webhook.received, 60)
    assert trapline("collect", *options, "--send-test").status == 0
    collector.terminate()
    assert collector.wait(30) == 0
    assert webhook.titles() == ["The card is full: a", "A test from the collector"]
