"""The alerts that follow from the ledger: limits, strangers, an old card, a blind camera."""

from datetime import datetime, timedelta
from itertools import pairwise

from sqlite_utils import Database

from trapline import clock
from trapline.alerts.limits import DAY, WEEK, Found, highest, limit_detail
from trapline.config import TrapConfig
from trapline.config.alerts import limited_species
from trapline.ledger.alerts import Alerts
from trapline.messages import conditions
from trapline.store.arrivals import Arrivals, count_arrivals, count_undated
from trapline.store.cards import current_card
from trapline.store.frames import (
    first_look,
    has_usable,
    last_frames,
    last_look_before,
    last_watched,
    trusted_span,
    trusted_times,
)

SPANS = {"day": DAY, "week": WEEK}
# A surge is this many times the usual day, which is taken from the week before.
_SURGE = 3
_MOMENT = timedelta(milliseconds=1)


class AlertRules:
    def __init__(self, db: Database, raised: Alerts, config: TrapConfig) -> None:
        self._db, self._alerts, self._config = db, raised, config
        self._limits = {
            f"{conditions.OVER_LIMIT}:{span}:{key}": (limited_species(key), limit, SPANS[span])
            for span, limits in (("day", config.alerts.per_day), ("week", config.alerts.per_week))
            for key, limit in limits.items()
        }

    def check_settings(self, labels: list[str]) -> None:
        """Check the limits against the model's labels: a misspelt one would be silent for ever."""
        limited = {label for label, *_ in self._limits.values() if label is not None}
        unknown = sorted(limited - set(labels))
        detail = f"the model cannot name {', '.join(unknown)}; it knows {', '.join(labels)}"
        self._alerts.set(conditions.LIMIT_UNKNOWN, detail if unknown else None)
        for condition in self._alerts.details():
            if condition.startswith(conditions.OVER_LIMIT) and condition not in self._limits:
                self._alerts.set(condition, None)

    def check(self, corrected: bool = False) -> None:
        """Raise and clear alerts. A `corrected` count did not waver, so it clears at once."""
        self._check_camera()
        self._check_card()
        # Time stands still while no arrival could be seen, so blindness clears nothing.
        if (last := last_watched(self._db)) is None:
            return
        end = last + _MOMENT
        for condition, (label, limit, span) in self._limits.items():
            arrivals = Arrivals(end - span, end, label)
            found = self._found(arrivals)
            detail = limit_detail(label, found, span, limit) + self._doubt(arrivals)
            self._alerts.gauge(condition, found.within(span), limit, detail, corrected)
        self._check_strangers(end, corrected)

    def _check_strangers(self, end: datetime, corrected: bool) -> None:
        starts = [end - back * DAY for back in range(2, 9)]
        watched = [
            self._found(_strangers(start + DAY)).within(DAY)
            for start in starts
            if has_usable(self._db, clock.rfc3339(start), clock.rfc3339(start + DAY))
        ]
        usual = sum(watched) / max(len(watched), 1)
        level = max(self._config.alerts.unfamiliar_per_day, _SURGE * usual)
        found = self._found(_strangers(end))
        detail = found.in_words("unfamiliar insects", DAY)
        detail += f", against {usual:.1f} a day before" if watched else ""
        detail += self._doubt(_strangers(end))
        self._alerts.gauge(conditions.UNFAMILIAR_SURGE, found.within(DAY), level, detail, corrected)

    def _check_camera(self) -> None:
        needed = self._config.alerts.blind_frames
        latest = [frame.quality for frame in last_frames(self._db, needed)]
        if latest[:1] == ["ok"]:
            self._alerts.set(conditions.CAMERA_BLIND, None)
        elif len(latest) == needed and "ok" not in latest:
            detail = f"nothing could be counted in the last {needed} frames ({latest[0]})"
            self._alerts.set(conditions.CAMERA_BLIND, detail)

    def _check_card(self) -> None:
        card = current_card(self._db)
        days = trusted_span(self._db, card.id) / DAY if card else 0
        if card and days > clock.LEAP.days:
            # Its age counts from when the clock was last set.
            seen = trusted_times(self._db, card.id)
            leaps = [later for earlier, later in pairwise(seen) if later - earlier > clock.LEAP]
            days = (seen[-1] - max(leaps, default=seen[0])) / DAY
        is_old = days >= self._config.card.warn_days
        self._alerts.set(
            conditions.CARD_OLD, f"the card has hung {days:.0f} days" if is_old else None
        )

    def _found(self, arrivals: Arrivals) -> Found:
        """Count arrivals over the time in which they landed, which may begin before their span."""
        start, end, span = arrivals.start, arrivals.end, arrivals.end - arrivals.start
        number = count_arrivals(self._db, arrivals)
        looked = last_look_before(self._db, clock.rfc3339(start)) if number else None
        found = Found(number, end - (looked or start))
        first = first_look(self._db, clock.rfc3339(start)) if found.outlasts(span) else None
        if first is None or count_undated(self._db, arrivals):
            return Found(number, span)
        # A long, quiet blind spell must not hide what has been seen to land since.
        since = count_arrivals(self._db, arrivals._replace(start=first + _MOMENT))
        last = last_look_before(self._db, clock.rfc3339(end)) or end
        return highest(span, Found(since, span), Found(number, last - (looked or start)))

    def _doubt(self, arrivals: Arrivals) -> str:
        """Return a warning if some of these catches may be from outside the span."""
        if count_undated(self._db, arrivals):
            return "; but their photos' times are not known, so they may have come more slowly"
        return ""


def arrivals_behind(condition: str, end: datetime) -> Arrivals | None:
    """Return the insects that an alert counted, or None if it is not about the catch."""
    kind, _, rest = condition.partition(":")
    span, _, key = rest.partition(":")
    if kind == conditions.OVER_LIMIT and span in SPANS:
        return Arrivals(end - SPANS[span], end, limited_species(key))
    return _strangers(end) if kind == conditions.UNFAMILIAR_SURGE else None


def _strangers(end: datetime) -> Arrivals:
    return Arrivals(end - DAY, end, abstention="unfamiliar")
