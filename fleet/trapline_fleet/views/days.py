"""A trap's new catches by day. What it could not see, or what has not come, is never zero."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import date, datetime, timedelta
from typing import NamedTuple
from zoneinfo import ZoneInfo

import sqlalchemy as sa

from trapline_fleet.records import UNDATED, Tally, Trap, tally_from
from trapline_fleet.storage.tables import DAYS

# Date, then card.
Tallies = dict[str, dict[str, Tally]]


class Day(NamedTuple):
    date: str
    usable_frames: int = 0
    unusable_frames: int = 0
    # False if messages of the day are missing; its numbers are then the least that were caught.
    # Also false, with no numbers, if two stores counted it.
    complete: bool = True
    # A label that is left out is unknown.
    counts: dict[str, int] | None = None
    abstentions: int | None = None


def date_at(trap: Trap, time: float) -> date:
    return datetime.fromtimestamp(time, ZoneInfo(trap.timezone)).date()


def dates_between(first: date, last: date) -> list[str]:
    return [(first + timedelta(days=n)).isoformat() for n in range((last - first).days + 1)]


def read_tallies(
    connection: sa.Connection, only: str | None = None, since: date = date.min
) -> defaultdict[str, Tallies]:
    query = sa.select(DAYS.table).where(DAYS.c.day >= since.isoformat())
    if only is not None:
        query = query.where(DAYS.c.trap == only)
    found: defaultdict[str, Tallies] = defaultdict(dict)
    for day, trap_id, card_id, tally in connection.execute(query).all():
        found[trap_id].setdefault(day, {})[card_id] = tally_from(tally)
    return found


def days_of(trap: Trap, tallies: Tallies, dates: Sequence[str]) -> list[Day]:
    gaps = [(gap.after, gap.before) for store in trap.stores.values() for gap in store.gaps()]
    broken, doubled = _dates_within(trap, gaps, dates), _dates_within(trap, trap.clashes(), dates)
    days = (_day(trap, day, tallies.get(day, {}), day not in broken) for day in dates)
    return [Day(*day[:3], complete=False) if day.date in doubled else day for day in days]


def _dates_within(
    trap: Trap, spans: Sequence[tuple[float | None, float | None]], dates: Sequence[str]
) -> set[str]:
    """A span with an unknown end is known to touch only its other end, and what has no date."""
    found = set()
    for span in spans:
        first, last = (date_at(trap, time).isoformat() if time else UNDATED for time in span)
        found |= {first, last} if None in span else {day for day in dates if first <= day <= last}
    return found


def all_days(connection: sa.Connection, trap_id: str, trap: Trap) -> Iterator[Day]:
    """From its first day to its last, and then what has no date."""
    tallies = read_tallies(connection, trap_id)[trap_id]
    known = [date.fromisoformat(day) for day in tallies if day != UNDATED]
    dates = dates_between(min(known), max(known)) if known else []
    yield from days_of(trap, tallies, [*dates, UNDATED] if UNDATED in tallies else dates)


def _day(trap: Trap, day: str, by_card: dict[str, Tally], complete: bool) -> Day:
    usable = unusable = abstentions = 0
    counts: dict[str, int] = {}
    was_watched = False
    for card_id, tally in by_card.items():
        unusable += tally.unusable
        if card_id in trap.obstacles:
            unusable += tally.usable
            continue
        usable += tally.usable
        abstentions += tally.abstentions
        if complete and tally.usable > tally.is_first:
            was_watched = True
            counts = dict.fromkeys(tally.sought, 0) | counts
        for label, number in tally.caught.items():
            counts[label] = counts.get(label, 0) + number
    if was_watched:
        return Day(day, usable, unusable, complete, counts, abstentions)
    return Day(day, usable, unusable, complete, counts or None, abstentions or None)
