"""What the trap reads for a frame or a day must not grow with its past. SQLite counts its steps."""

from datetime import date, datetime, timedelta, timezone

from trapline import clock
from trapline.alerts.rules import AlertRules
from trapline.config import TrapConfig
from trapline.ledger.alerts import Alerts
from trapline.reports.daily import daily_catches
from trapline.store.database import open_store
from trapline.store.frames import add_frame
from trapline.store.outbox import Outbox

NOON = datetime(2026, 6, 30, 12, tzinfo=timezone.utc)


def add_card(db, card_id, times, untrusted=()):
    """Store a closed card, with a frame and a new whitefly at each time."""
    with db.atomic():
        db.execute("""INSERT OR IGNORE INTO models VALUES ('model', '["whitefly"]')""")
        db.execute("INSERT OR IGNORE INTO species VALUES ('whitefly', 'pest', '[]', NULL, 0)")
        db.execute("INSERT INTO cards (id, opened, closed) VALUES (?, '', '')", [card_id])
        for time in times:
            text = clock.rfc3339(time)
            frame = add_frame(
                db,
                **{"card_id": card_id, "model_id": "model", "quality": "ok"},
                **dict.fromkeys(("name", "digest", "time"), text),
                **{"clock_trusted": time not in untrusted, "width": 1, "height": 1},
            )
            db.execute(
                "INSERT INTO catches (id, card_id, first_frame_id, caught, label, already_there, "
                "on_card, confidence, energy, xmin, ymin, xmax, ymax) "
                "VALUES (?1, ?2, ?3, ?1, 'whitefly', 0, 1, 1, 0, 0, 0, 1, 1)",
                [text, card_id, frame.id],
            )


def steps_of(db, work):
    steps = []
    db.conn.set_progress_handler(lambda: steps.append(1), 1)
    work()
    db.conn.set_progress_handler(None, 1)
    return len(steps)


def minutes_before(time, number):
    return [time - timedelta(minutes=back) for back in range(number, 0, -1)]


def test_a_day_with_an_untrusted_frame_reads_no_other_days_catches(tmp_path):
    def read_day():
        (day,) = daily_catches(db, date(2026, 6, 30), date(2026, 6, 30), timezone.utc)
        assert day.counts == {"whitefly": 3}

    with open_store(tmp_path) as db:
        times = minutes_before(NOON, 4)
        add_card(db, "today", times, untrusted=times[-1:])
        alone = steps_of(db, read_day)
        add_card(db, "past", minutes_before(NOON - timedelta(days=3), 1000))
        # A range without days costs only what is done once: finding each card's first frame.
        finding = steps_of(db, lambda: daily_catches(db, date.max, date.min, timezone.utc))
        assert steps_of(db, read_day) - finding < 2 * alone


def test_the_rule_for_a_surge_does_not_read_every_frame_of_the_week(tmp_path):
    steps = []
    for frames in (2, 1000):
        with open_store(tmp_path / str(frames)) as db:
            add_card(db, "past", minutes_before(NOON - timedelta(days=3), frames))
            add_card(db, "today", minutes_before(NOON, 4))
            rules = AlertRules(db, Alerts(db, Outbox(db, "test")), TrapConfig())
            steps.append(steps_of(db, rules.check))
    assert steps[1] < 2 * steps[0]
