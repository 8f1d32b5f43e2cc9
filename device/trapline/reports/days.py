"""What a watched day is: the one rule of the trap's report, its page and the fleet."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta, tzinfo
from itertools import pairwise
from typing import NamedTuple

from trapline import clock

# The day of what was counted under a clock that is not trusted.
UNDATED = "unknown"


@dataclass(slots=True)
class Tally:
    """Some frames of one card on one day, and what landed in them. The fleet stores these."""

    usable: int = 0
    unusable: int = 0
    # The card's first usable frame is among them, and could show no arrival.
    is_first: bool = False
    # What their models could name.
    sought: list[str] = field(default_factory=list)
    caught: dict[str, int] = field(default_factory=dict)
    abstentions: int = 0

    def add_frames(self, is_usable: bool, labels: Iterable[str], number: int = 1) -> None:
        if is_usable:
            self.usable += number
            if labels != self.sought:
                self.sought = list(dict.fromkeys((*self.sought, *labels)))
        else:
            self.unusable += number

    def add_catches(self, label: str | None, number: int) -> None:
        if label is None:
            self.abstentions += number
        elif total := self.caught.pop(label, 0) + number:
            self.caught[label] = total


class DayCount(NamedTuple):
    date: str
    # None if the trap could not see. A label that is left out was not looked for.
    counts: dict[str, int] | None
    abstentions: int | None


def day_of(time: datetime, is_trusted: bool, zone: tzinfo) -> str:
    """Return the date that a frame's catches go to. An untrusted time gives none."""
    return time.astimezone(zone).date().isoformat() if is_trusted else UNDATED


def count_day(day: str, tallies: Iterable[Tally], is_complete: bool = True) -> DayCount:
    """Add up a day. It has zeros only if it is complete, and a frame could show an arrival."""
    counts: dict[str, int] = {}
    abstentions, is_watched = 0, False
    for tally in tallies:
        if is_complete and tally.usable > tally.is_first:
            is_watched = True
            counts = dict.fromkeys(tally.sought, 0) | counts
        for label, number in tally.caught.items():
            counts[label] = counts.get(label, 0) + number
        abstentions += tally.abstentions
    if is_watched:
        return DayCount(day, counts, abstentions)
    return DayCount(day, counts or None, abstentions or None)


def dates_between(first: date, last: date) -> list[str]:
    return [(first + timedelta(days=n)).isoformat() for n in range((last - first).days + 1)]


def with_gaps(days: Iterable[str]) -> list[str]:
    """Sort dates, and add those on which the trap was off. A leap of the clock adds none."""
    filled = set(days) - {UNDATED}
    for first, last in pairwise(sorted(map(date.fromisoformat, filled))):
        filled.update(dates_between(first, last) if last - first <= clock.LEAP else ())
    return sorted(filled)
