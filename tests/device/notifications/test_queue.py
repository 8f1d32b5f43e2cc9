"""A real store, sender and webhook, with no camera: what arrives, when, and how often."""

import time
from contextlib import contextmanager
from datetime import datetime, timedelta, timezone

import pytest

from support.broker import wait_until
from support.inboxes import SECRET, Webhook
from trapline import clock
from trapline.alerts.rules import AlertRules
from trapline.config import TrapConfig
from trapline.ledger.alerts import Alerts
from trapline.notifications import courier
from trapline.notifications.targets import targets_of
from trapline.service.alert_sender import AlertSender, prepare_queue
from trapline.store.database import open_store
from trapline.store.frames import add_frame
from trapline.store.outbox import Outbox
from trapline.store.past_alerts import alert_history

MIDNIGHT = datetime(2026, 6, 1, tzinfo=timezone.utc)


class Running:
    def __init__(self, db, config):
        prepare_queue(db, config.state, targets := targets_of(config.notify))
        self.db, self.outbox = db, Outbox(db, config.trap_id)
        self.alerts = Alerts(db, self.outbox)
        self.rules = AlertRules(db, self.alerts, config)
        self.sender = AlertSender(config, db, self.alerts, targets, lambda: None)

    def pump_until(self, condition):
        wait_until(lambda: self.sender.pump(is_idle=False) or condition())

    def deliveries(self):
        """The state and cause of each, oldest first."""
        history = reversed(alert_history(self.db, 1000))
        return [(one.state, one.cause) for alert in history for one in alert.deliveries]

    def age(self, hours):
        self.db.execute("UPDATE past_alerts SET stored = stored - ?", [hours * 3600])

    def watch(self, quality_at, hours):
        """Store a frame every half hour, and return those hours at which something was sent."""
        self.db.execute("INSERT OR IGNORE INTO models VALUES ('model', '[]')")
        sent = []
        for hour in (half / 2 for half in range(2 * hours[0], 2 * hours[1])):
            text = clock.rfc3339(taken := MIDNIGHT + timedelta(hours=hour))
            row = dict.fromkeys(("name", "digest", "time"), text) | {"width": 1, "height": 1}
            row |= {"model_id": "model", "clock_trusted": True, "quality": quality_at(hour)}
            with self.db.atomic(), self.outbox.following_from(taken, True):
                add_frame(self.db, card_id=None, **row)
                self.rules.check()
            before = self.deliveries().count(("sent", None))
            self.sender.drain()
            sent += [hour] * (self.deliveries().count(("sent", None)) - before)
        return sent


@pytest.fixture
def start(tmp_path, monkeypatch):
    monkeypatch.setattr("trapline.notifications.targets._DIGEST_ROUNDS", 1)

    @contextmanager
    def running(*urls):
        config = TrapConfig(state=tmp_path, trap_id="bay-1", timezone="UTC", notify={"urls": urls})
        with open_store(tmp_path) as db:
            db.execute("PRAGMA synchronous = OFF")
            # It is never closed, as after a power cut.
            yield Running(db, config)

    return running


def test_after_a_day_of_refusals_and_restarts_each_alert_arrives_once(start, webhook, mail):
    mail.start()
    for number in range(4):
        with start(webhook.url, mail.url()) as trap:
            with trap.outbox.following_from(clock.now() - timedelta(hours=24 - 6 * number), True):
                trap.alerts.set(f"species_unreliable:{number}", f"fly {number} is only guessed")
            trap.sender.drain()
            assert len(mail.received) == number + 1
            trap.age(6)
    with start(webhook.url, mail.url()) as trap:
        assert trap.alerts.details()["notify_failed"] == "URL 1 (JSON): it refused the connection"
        webhook.start()
        trap.pump_until(lambda: "notify_failed" not in trap.alerts.details())
        trap.sender.drain()
        first = clock.parse(alert_history(trap.db, 9)[-1].raised)
    with start(webhook.url, mail.url()) as trap:
        trap.sender.drain()
        assert SECRET not in "\n".join(trap.db.iterdump())
    assert webhook.received == mail.received
    assert [one.body.split()[3] for one in webhook.received] == ["0", "1", "2", "3"]
    assert webhook.received[0].body.endswith(f" {first.day} {first:%b %Y at %H:%M} UTC.")


def test_a_power_cut_before_the_store_hears_of_an_arrival_repeats_nothing(start, webhook, tmp_path):
    with start(webhook.start().url) as trap:
        trap.alerts.set("disk_low", "full")
        trap.sender.pump(is_idle=True)
        wait_until(lambda: list(tmp_path.glob("receipt-*")))
        assert trap.deliveries() == [("waiting", None)]
    with start(webhook.url) as trap:
        trap.sender.drain()
        assert (trap.deliveries(), len(webhook.received)) == ([("sent", None)], 1)


def test_a_url_that_hangs_holds_up_neither_the_loop_nor_another(start, webhook, mail, monkeypatch):
    monkeypatch.setattr(courier, "_STOP_S", 0.01)
    webhook.start().answers.clear()
    with start(webhook.url, mail.start().url()) as trap:
        trap.alerts.set("disk_low", "full"), trap.alerts.set("card_old", "old")
        trap.pump_until(lambda: len(mail.received) == 2 and webhook.tries)
        trap.sender.close()
    assert (webhook.tries, webhook.received) == (1, [])


def test_a_refused_message_lets_others_pass_and_failures_are_tried_at_pauses(start, webhook):
    webhook.start().status_of = lambda message: 400 if "disk" in message.title else 200
    with start(webhook.url) as trap:
        trap.alerts.set("disk_low", "full"), trap.alerts.set("card_old", "old")
        trap.sender.drain()
        assert trap.deliveries() == [("waiting", "it refused the message (400)"), ("sent", None)]
        began, tries = time.monotonic(), webhook.tries
        for _ in range(20):
            trap.sender.drain()
        assert webhook.tries - tries <= (time.monotonic() - began) / courier.FIRST_PAUSE_S + 1


def test_a_new_url_gets_nothing_old_and_nothing_waits_for_a_removed_one(start, webhook):
    with start() as trap:
        trap.alerts.set("disk_low", "full")
    with start(Webhook().url) as trap:
        trap.alerts.set("card_old", "old")
        trap.sender.drain()
    with start(webhook.start().url) as trap:
        trap.alerts.set("card_full", "full")
        trap.sender.drain()
        assert [state for state, _ in trap.deliveries()] == ["unsent", "sent"]
    assert webhook.titles() == ["The card is full: bay-1"]


def test_what_comes_and_goes_is_told_twice_and_then_only_if_it_lasts(start, webhook):
    with start(webhook.start().url) as trap:
        for detail in ("full", None) * 10 + ("full",):
            trap.alerts.set("disk_low", detail)
            trap.alerts.set("clock_wrong", detail)
            trap.sender.pump(is_idle=False)
        trap.pump_until(lambda: trap.deliveries().count(("sent", None)) == 2)
        assert webhook.titles() == ["The disk is nearly full: bay-1"] * 2
        trap.age(3)
        trap.pump_until(lambda: len(webhook.received) == 4)
        assert {state for state, _ in trap.deliveries()} <= {"unsent", "sent", "waiting"}
    assert webhook.titles()[2:] == ["The disk is nearly full: bay-1", "The clock is wrong: bay-1"]


def test_a_seasons_backlog_comes_as_summaries_and_the_history_is_bounded(
    start, webhook, monkeypatch
):
    monkeypatch.setattr("trapline.ledger.alerts._HISTORY_KEPT", 30)
    with start(webhook.start().url) as trap:
        for number in range(40):
            with trap.outbox.following_from(MIDNIGHT + timedelta(days=2 * number), True):
                trap.alerts.set("over_limit:day:all", f"<{number}> insects")
                trap.alerts.set("over_limit:day:all", None)
            trap.sender.pump(is_idle=False)
        assert (webhook.tries, len(trap.deliveries())) == (0, 30)
        trap.sender.drain()
    told = "".join(one.body for one in webhook.received)
    assert [told.count(f"<{number}>") for number in range(40)] == [0] * 10 + [1] * 30
    assert len(webhook.received) == 3


def daylight(hour):
    """Dusk is blurred, and dawn has dew."""
    spans = {5: "dark", 7: "fogged", 19: "ok", 21: "blurred", 24: "dark"}
    return next(quality for end, quality in spans.items() if hour % 24 < end)


def test_nights_send_nothing_but_a_camera_that_is_blind_by_day_does(start, webhook):
    with start(webhook.start().url) as trap:
        # It is started at night, and its first dusk is short.
        assert trap.watch(lambda hour: daylight(hour).replace("blurred", "dark"), (0, 24)) == []
        assert trap.watch(daylight, (24, 60)) == []
        assert trap.watch(lambda _: "blocked", (60, 63)) == [61]
        assert trap.watch(daylight, (63, 76)) == []
        assert trap.watch(lambda _: "dark", (76, 90)) == [81]
    assert "is blocked. Clear the lens" in webhook.received[0].body
    assert "is dark. Check the lamp" in webhook.received[1].body
