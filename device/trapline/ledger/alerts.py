"""Conditions that are published once when they arise, and once when they pass."""

import logging

from sqlite_utils import Database

from trapline import clock
from trapline.messages.kinds import Alert
from trapline.store.notices import drop_alert, put_alert, raised_alerts
from trapline.store.outbox import Outbox
from trapline.store.past_alerts import Raising, close_alert, open_alert, sql_of

log = logging.getLogger(__name__)

# A reading that wavers about its limit must not raise an alert again and again.
WELL_UNDER = 0.75
_HISTORY_KEPT = 10_000


class Alerts:
    def __init__(self, db: Database, outbox: Outbox) -> None:
        self._db, self._outbox = db, outbox

    def details(self) -> dict[str, str | None]:
        """Return the conditions that are raised, each with its detail."""
        return {condition: detail for condition, detail, _ in raised_alerts(self._db)}

    def gauge(
        self, condition: str, reading: float, limit: float, detail: str, exact: bool = False
    ) -> None:
        """Raise an alert at the limit, and clear it well under, or just under if `exact`."""
        if reading >= limit:
            self.set(condition, detail)
        elif exact or reading < WELL_UNDER * limit:
            self.set(condition, None)
        elif condition in self.details():
            self.set(condition, detail)

    def set(self, condition: str, detail: str | None) -> None:
        """Raise a condition with its detail, or clear it with None."""
        raised, time = self.details(), self._outbox.event_time()
        if (condition in raised) == bool(detail):
            # A raised condition's figures are shown as present ones, though no message is sent.
            if detail and raised[condition] != detail:
                put_alert(self._db, condition, clock.rfc3339(time), detail)
            return
        alert = Alert(condition=condition, state="raised" if detail else "cleared", detail=detail)
        with self._db.atomic():
            if detail:
                put_alert(self._db, condition, clock.rfc3339(time), detail)
                is_trusted = self._outbox.clock_trusted and clock.is_plausible(time)
                raising = Raising("", condition, detail, time.timestamp(), is_trusted)
                open_alert(sql_of(self._db), raising, _HISTORY_KEPT)
            else:
                drop_alert(self._db, condition)
                close_alert(sql_of(self._db), "", condition, time.timestamp())
            self._outbox.add(alert, time)
        log.warning("alert %s: %s", condition, detail or "cleared")
