"""Conditions that are published once when they arise, and once when they pass."""

import logging

from sqlite_utils import Database

from trapline import clock
from trapline.ledger.store import value
from trapline.mqtt.messages import Alert
from trapline.mqtt.outbox import Outbox

log = logging.getLogger(__name__)

CAMERA_BLIND = "camera_blind"
CARD_FULL = "card_full"
CARD_OLD = "card_old"
CLOCK_WRONG = "clock_wrong"
CPU_FALLBACK = "cpu_fallback"
DISK_LOW = "disk_low"
LIMIT_UNKNOWN = "limit_unknown"
MESSAGE_REFUSED = "message_refused"
MODEL_FAILED = "model_failed"
# Followed by ":day:" or ":week:", and the label.
OVER_LIMIT = "over_limit"
PHOTO_SKIPPED = "photo_skipped"
SOURCE_LOST = "source_lost"
STORE_REPLACED = "store_replaced"
TRAP_FAILED = "trap_failed"
UNFAMILIAR_SURGE = "unfamiliar_surge"

# A reading that wavers about its limit must not raise an alert again and again.
_WELL_UNDER = 0.75


class Alerts:
    def __init__(self, db: Database, outbox: Outbox) -> None:
        self._db, self._outbox = db, outbox

    def raised(self) -> list[str]:
        return list(self.details())

    def details(self) -> dict[str, str | None]:
        return dict(self._db.execute("SELECT condition, detail FROM alerts ORDER BY 1").fetchall())

    def is_raised(self, condition: str) -> bool:
        return bool(value(self._db, "SELECT 1 FROM alerts WHERE condition = ?", condition))

    def gauge(
        self, condition: str, reading: float, limit: float, detail: str, exact: bool = False
    ) -> None:
        """Raise at the limit. Clear well under it or, if the reading is `exact`, just under."""
        if reading >= limit:
            self.set(condition, detail)
        elif exact or reading < _WELL_UNDER * limit:
            self.set(condition, None)
        else:
            self._update(condition, detail)

    def set(self, condition: str, detail: str | None) -> None:
        """Raise a condition with its detail, or clear it with None."""
        if self.is_raised(condition) == bool(detail):
            self._update(condition, detail)
            return
        time = self._outbox.event_time()
        with self._db.atomic():
            if detail:
                self._db.execute(
                    "INSERT INTO alerts VALUES (?, ?, ?)", [condition, clock.rfc3339(time), detail]
                )
            else:
                self._db.execute("DELETE FROM alerts WHERE condition = ?", [condition])
            alert = Alert(
                condition=condition, state="raised" if detail else "cleared", detail=detail
            )
            self._outbox.add(alert, time)
        log.warning("alert %s: %s", condition, detail or "cleared")

    def _update(self, condition: str, detail: str | None) -> None:
        """A raised condition's figures are shown as present ones, though no message is sent."""
        if detail and self.details().get(condition, detail) != detail:
            self._db.execute(
                "UPDATE alerts SET detail = ? WHERE condition = ?", [detail, condition]
            )
