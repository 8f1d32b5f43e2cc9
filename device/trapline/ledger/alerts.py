"""Conditions that are published once when they arise, and once when they pass."""

from sqlite_utils import Database

from trapline import clock
from trapline.mqtt.messages import Alert
from trapline.mqtt.outbox import Outbox

CARD_FULL = "card_full"
PHOTO_SKIPPED = "photo_skipped"
SOURCE_LOST = "source_lost"


class Alerts:
    def __init__(self, db: Database, outbox: Outbox) -> None:
        self._db, self._outbox = db, outbox

    def set(self, condition: str, detail: str | None) -> None:
        """Raise a condition with its detail, or clear it with None."""
        raised = self._db.execute("SELECT 1 FROM alerts WHERE condition = ?", [condition])
        if bool(raised.fetchall()) == bool(detail):
            return
        now = clock.now()
        with self._db.atomic():
            if detail:
                self._db.execute(
                    "INSERT INTO alerts VALUES (?, ?)", [condition, clock.rfc3339(now)]
                )
            else:
                self._db.execute("DELETE FROM alerts WHERE condition = ?", [condition])
            alert = Alert(
                condition=condition, state="raised" if detail else "cleared", detail=detail
            )
            self._outbox.add(alert, now)
