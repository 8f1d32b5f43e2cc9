"""The alerts that follow from the ledger: limits, strangers, an old card, a blind camera."""

from datetime import datetime, timedelta
from itertools import pairwise

from sqlite_utils import Database

from trapline import clock
from trapline.config import TrapConfig
from trapline.ledger import alerts
from trapline.ledger.daily import arrivals
from trapline.ledger.store import value

_DAY = timedelta(days=1)
_SPANS = {"day": (_DAY, "24 hours"), "week": (7 * _DAY, "7 days")}
# A surge is this many times the usual day, which is taken from the week before.
_SURGE = 3
_UNFAMILIAR = "abstention = 'unfamiliar'"


class Lookout:
    def __init__(self, db: Database, raised: alerts.Alerts, config: TrapConfig) -> None:
        self._db, self._alerts, self._config = db, raised, config
        self._limits = {
            f"{alerts.OVER_LIMIT}:{span}:{label}": (label, limit, *_SPANS[span])
            for span, limits in (("day", config.alerts.per_day), ("week", config.alerts.per_week))
            for label, limit in limits.items()
        }

    def mind_settings(self, labels: list[str]) -> None:
        """`labels` are those that the model can give. A misspelt limit would be silent for ever."""
        unknown = sorted({label for label, *_ in self._limits.values()} - set(labels))
        detail = f"the model cannot name {', '.join(unknown)}; it knows {', '.join(labels)}"
        self._alerts.set(alerts.LIMIT_UNKNOWN, detail if unknown else None)
        for condition in self._alerts.raised():
            if condition.startswith(alerts.OVER_LIMIT) and condition not in self._limits:
                self._alerts.set(condition, None)

    def look(self, corrected: bool = False) -> None:
        """After a correction a count has not wavered but was wrong, so it clears at once."""
        self._mind_camera()
        self._mind_card()
        # Time stands still while no arrival could be seen, so blindness clears nothing.
        last = value(
            self._db,
            "SELECT time FROM frames AS later WHERE quality = 'ok' AND EXISTS (SELECT 1 "
            "FROM frames WHERE card_id = later.card_id AND quality = 'ok' AND id < later.id) "
            "ORDER BY id DESC LIMIT 1",
        )
        if last is None:
            return
        end = clock.parse(last) + timedelta(milliseconds=1)
        for condition, (label, limit, span, words) in self._limits.items():
            number = self._caught(label, end - span, end)
            detail = f"{number} new {label} in {words}; your limit is {limit}"
            self._alerts.gauge(condition, number, limit, detail, corrected)
        self._mind_strangers(end, corrected)

    def _mind_strangers(self, end: datetime, corrected: bool) -> None:
        starts = [end - back * _DAY for back in range(2, 9)]
        query = "SELECT 1 FROM frames WHERE time >= ? AND time < ? AND quality = 'ok'"
        watched = [
            self._caught(None, start, start + _DAY, _UNFAMILIAR)
            for start in starts
            if value(self._db, query, clock.rfc3339(start), clock.rfc3339(start + _DAY))
        ]
        usual = sum(watched) / max(len(watched), 1)
        level = max(self._config.alerts.unfamiliar_per_day, _SURGE * usual)
        number = self._caught(None, end - _DAY, end, _UNFAMILIAR)
        detail = f"{number} unfamiliar insects in 24 hours"
        detail += f", against {usual:.1f} a day before" if watched else ""
        self._alerts.gauge(alerts.UNFAMILIAR_SURGE, number, level, detail, corrected)

    def _mind_camera(self) -> None:
        needed = self._config.alerts.blind_frames
        rows = self._db.execute("SELECT quality FROM frames ORDER BY id DESC LIMIT ?", [needed])
        latest = [quality for (quality,) in rows]
        if latest[:1] == ["ok"]:
            self._alerts.set(alerts.CAMERA_BLIND, None)
        elif len(latest) == needed and "ok" not in latest:
            detail = f"nothing could be counted in the last {needed} frames ({latest[0]})"
            self._alerts.set(alerts.CAMERA_BLIND, detail)

    def _mind_card(self) -> None:
        query = (
            "SELECT {} FROM frames WHERE +clock_trusted "
            "AND card_id = (SELECT id FROM cards WHERE closed IS NULL)"
        )
        days = value(self._db, query.format("julianday(max(time)) - julianday(min(time))")) or 0
        if days > clock.LEAP.days:
            # Its age counts from when the clock was last set.
            times = sorted(clock.parse(time) for (time,) in self._db.execute(query.format("time")))
            leaps = [later for earlier, later in pairwise(times) if later - earlier > clock.LEAP]
            days = (times[-1] - max(leaps, default=times[0])) / _DAY
        is_old = round(days, 6) >= self._config.card.warn_days
        self._alerts.set(alerts.CARD_OLD, f"the card has hung {days:.0f} days" if is_old else None)

    def _caught(self, label: str | None, start: datetime, end: datetime, where: str = "1") -> int:
        return arrivals(self._db, label, clock.rfc3339(start), clock.rfc3339(end), where)
