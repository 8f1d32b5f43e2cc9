"""A trap's new catches by day. What it could not see, or what has not come, is never zero."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import date, datetime, timedelta
from functools import lru_cache
from typing import NamedTuple
from zoneinfo import ZoneInfo

import sqlalchemy as sa

from trapline.reports.days import (
    INCOMPLETE,
    UNDATED,
    WHOLE,
    DayCount,
    count_days,
    dates_between,
    days_touched,
    with_gaps,
)
from trapline.reports.tally import Tally
from trapline_fleet.records import Trap
from trapline_fleet.storage.days import last_look_before, tallies_since
from trapline_fleet.storage.queries import Tallies


class Recent(NamedTuple):
    tallies: Tallies
    # The time of the last usable photo before them.
    before: float | None


class Day(NamedTuple):
    """A row of the table of days. Its last four fields come from `DayCount`."""

    date: str
    usable_frames: int = 0
    unusable_frames: int = 0
    # False if messages of the day are missing, its clock was wrong, or two stores counted it.
    complete: bool = True
    counts: dict[str, int] | None = None
    abstentions: int | None = None
    day_status: str = WHOLE
    exposed_hours: float = 0.0


def date_at(trap: Trap, time: float) -> date:
    return datetime.fromtimestamp(time, ZoneInfo(trap.timezone)).date()


def read_days(
    connection: sa.Connection, traps: Mapping[str, Trap], first: date, last: date | None = None
) -> dict[str, Recent]:
    """Read all that `days_of` needs to count these traps' days from a date on."""
    eve = first - timedelta(days=1)
    stored, found = tallies_since(connection, traps, eve, last), {}
    for trap_id, trap in traps.items():
        tallies = stored[trap_id]
        before = _last_look(_real(trap, tallies.pop(eve.isoformat(), {})))
        if before is None and _saw_on_both_sides(trap, eve):
            before = last_look_before(connection, trap_id, eve, trap.obstacles)
        found[trap_id] = Recent(tallies, before)
    return found


def all_days(connection: sa.Connection, trap_id: str, trap: Trap, now: float) -> Iterator[Day]:
    """Yield a trap's days from its first to its last, and then what has no date."""
    tallies = tallies_since(connection, [trap_id], date.min)[trap_id]
    dates = with_gaps(tallies) + [UNDATED] * (UNDATED in tallies)
    for day in days_of(trap, tallies, dates, now):
        by_card = tallies.get(day.date, {})
        usable = sum(one.usable for one in _real(trap, by_card))
        frames = sum(one.usable + one.unusable for one in by_card.values())
        yield Day(day.date, usable, frames - usable, day.status != INCOMPLETE, *day[1:5])


def days_of(
    trap: Trap,
    tallies: Tallies,
    dates: Sequence[str],
    now: float,
    length: int = 1,
    before: float | None = None,
) -> list[DayCount]:
    """Count a trap's periods of `length` days, which begin on these dates and follow each other.

    `before` is the time of the last usable photo before all of `tallies`. A period that two
    stores counted has no numbers.
    """
    period_of = _periods(tuple(dates), length)
    by_period: defaultdict[str, list[Tally]] = defaultdict(list)
    for day, period in period_of.items():
        if day in tallies:
            by_period[period] += _real(trap, tallies[day])
    earlier = sorted((day for day in tallies if dates and day < dates[0]), reverse=True)
    looks = (_last_look(_real(trap, tallies[day])) for day in earlier)
    gaps = [span for store in trap.stores.values() for span in store.unaccounted()]
    zone, before = ZoneInfo(trap.timezone), next(filter(None, looks), before)
    broken, doubled = (
        {period_of[day] for day in days_touched(spans, period_of, zone)} if spans else set()
        for spans in (gaps, trap.clashes())
    )
    days = count_days(dates, by_period, zone, now, length=length, before=before, broken=broken)
    return [
        DayCount(day.date, None, None, INCOMPLETE) if day.date in doubled else day for day in days
    ]


@lru_cache(maxsize=32)
def _periods(starts: tuple[str, ...], length: int) -> dict[str, str]:
    """Map each day of some periods to the day on which its period begins."""
    periods = {start: start for start in starts}
    for start in periods.keys() - {UNDATED}:
        first = date.fromisoformat(start)
        periods |= dict.fromkeys(dates_between(first, first + timedelta(length - 1)), start)
    return periods


def _last_look(tallies: Iterable[Tally]) -> float | None:
    return max((one.last for one in tallies if one.last), default=None)


def _saw_on_both_sides(trap: Trap, day: date) -> bool:
    days = [date_at(trap, time) for one in trap.stores.values() for time in one.watched or ()]
    return bool(days) and min(days) < day < max(days)


def _real(trap: Trap, by_card: dict[str, Tally]) -> list[Tally]:
    """Return the tallies of real cards, as they stand after mergers and new names."""
    if not (trap.obstacles or trap.mergers or trap.relabellings):
        return list(by_card.values())
    real = []
    for card_id, tally in by_card.items():
        if card_id not in trap.obstacles:
            # The first frame of a card that never was one could show an arrival after all.
            is_first = tally.is_first and not trap.is_merged(card_id)
            sought = trap.sought_on(card_id, tally.sought)
            is_same = is_first == tally.is_first and sought is tally.sought
            real.append(tally if is_same else replace(tally, is_first=is_first, sought=sought))
    return real
