"""Which weeks a table shows: those up to today, or those up to an earlier week."""

from collections.abc import Iterable
from datetime import date, datetime, timedelta, tzinfo
from typing import NamedTuple

from trapline.errors import TraplineError
from trapline_fleet.plain.records import Position
from trapline_fleet.records import Trap

WEEKS = 8
WEEK, DAY = timedelta(days=7), timedelta(days=1)
_EARLIEST = date(1971, 1, 1)


class Weeks(NamedTuple):
    """Eight calendar weeks, and the seven days that a table is about."""

    # Today, or the Sunday of a week that is over.
    last_day: date
    is_past: bool = False

    @property
    def monday(self) -> date:
        return self.last_day - self.last_day.weekday() * DAY

    @property
    def mondays(self) -> list[date]:
        """Return the first days of the eight. An earlier week follows them in its own column."""
        return [self.monday - (back + self.is_past) * WEEK for back in reversed(range(WEEKS))]

    @property
    def latest(self) -> date:
        """Return the first of the seven days. Those of the present end yesterday."""
        return self.monday if self.is_past else self.last_day - WEEK


def weeks_with(day: date, today: date) -> Weeks:
    """Return the weeks whose last one holds a day."""
    sunday = day + (6 - day.weekday()) * DAY
    return Weeks(sunday, is_past=True) if sunday < today else Weeks(today)


def weeks_named(typed: str, today: date) -> Weeks:
    """Return the weeks that "this", "last" or a date means."""
    text = typed.strip().lower()
    try:
        day = {"this": today, "last": today - WEEK}.get(text) or date.fromisoformat(text)
    except ValueError:
        raise TraplineError(
            f"{typed[:40]!r} is no week; give any of its days, such as 2026-06-01, or this or last"
        ) from None
    if day < _EARLIEST or day >= Weeks(today).monday + WEEK:
        raise TraplineError(f"no trap can have counted in the week of {day}; today is {today}")
    return weeks_with(day, today)


def last_day_seen(
    traps: Iterable[Trap], positions: Iterable[Position], zone: tzinfo
) -> date | None:
    """Return the day of the fleet's last usable photo, or None if it has none with a date."""
    times = [one.watched[1] for trap in traps for one in trap.stores.values() if one.watched]
    times += [position.visited for position in positions if position.visited]
    return datetime.fromtimestamp(max(times), zone).date() if times else None


def usual_weeks(last_seen: date | None, today: date) -> Weeks:
    """Return the present weeks or, if they have no data at all, the latest that have some."""
    present = Weeks(today)
    return weeks_with(last_seen, today) if last_seen and last_seen < present.mondays[0] else present
