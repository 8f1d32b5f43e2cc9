"""A trap's new catches by day. What it could not see, or what has not come, is never zero."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import date, datetime
from typing import NamedTuple
from zoneinfo import ZoneInfo

import sqlalchemy as sa

from trapline.reports.days import UNDATED, Tally, count_day, with_gaps
from trapline_fleet.records import Trap
from trapline_fleet.storage.queries import Tallies, read_tallies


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


def days_of(trap: Trap, tallies: Tallies, dates: Sequence[str]) -> list[Day]:
    gaps = [(gap.after, gap.before) for store in trap.stores.values() for gap in store.gaps()]
    broken, doubled = _dates_within(trap, gaps, dates), _dates_within(trap, trap.clashes(), dates)
    days = (_day(trap, day, tallies.get(day, {}), day not in broken) for day in dates)
    return [Day(*day[:3], complete=False) if day.date in doubled else day for day in days]


def _dates_within(
    trap: Trap, spans: Sequence[tuple[float | None, float | None]], dates: Sequence[str]
) -> set[str]:
    """Return the dates that spans touch. One with an unknown end gives its other and UNDATED."""
    found = set()
    for span in spans:
        first, last = (date_at(trap, time).isoformat() if time else UNDATED for time in span)
        found |= {first, last} if None in span else {day for day in dates if first <= day <= last}
    return found


def all_days(connection: sa.Connection, trap_id: str, trap: Trap) -> Iterator[Day]:
    """Yield a trap's days from its first to its last, and then what has no date."""
    tallies = read_tallies(connection, trap_id)[trap_id]
    dates = with_gaps(tallies)
    yield from days_of(trap, tallies, [*dates, UNDATED] if UNDATED in tallies else dates)


def _day(trap: Trap, day: str, by_card: dict[str, Tally], complete: bool) -> Day:
    usable, unusable, real = 0, 0, []
    for card_id, tally in by_card.items():
        unusable += tally.unusable
        if card_id in trap.obstacles:
            unusable += tally.usable
        else:
            usable += tally.usable
            # The first frame of a card that never was one could show an arrival after all.
            is_first = tally.is_first and not trap.is_merged(card_id)
            sought = trap.sought_on(card_id, tally.sought)
            is_same = is_first == tally.is_first and sought is tally.sought
            real.append(tally if is_same else replace(tally, is_first=is_first, sought=sought))
    _, counts, abstentions = count_day(day, real, complete)
    return Day(day, usable, unusable, complete, counts, abstentions)
