"""What a day's catch is worth: the one rule of the trap's report, its page and the fleet.

A card keeps what lands, whether or not the camera sees. So a day's catch is what landed between the
last usable photo before that day and its own last one. That span is the day's exposure, and the day
is whole if the span is about a day long. Weeks follow the same rule.
"""

from collections.abc import Collection, Container, Iterable, Mapping, Sequence
from datetime import date, datetime, time, timedelta, tzinfo
from functools import lru_cache
from itertools import pairwise
from operator import attrgetter
from typing import Any, NamedTuple

from trapline import clock
from trapline.reports.tally import Tally

# The day of what was counted under a clock that is not trusted.
UNDATED = "unknown"
WHOLE, CATCH_UP, PARTIAL, UNFINISHED = "whole", "catch_up", "partial", "unfinished"
INCOMPLETE, NO_DATA, NO_DATE = "incomplete", "no_data", "undated"
MEANINGS = {
    WHOLE: "watched",
    CATCH_UP: "landed over a longer time",
    PARTIAL: "watched only in part",
    UNFINISHED: "not over yet",
    INCOMPLETE: "some catches are missing",
    NO_DATA: "no data",
    NO_DATE: "the date is not known",
}
_WITH_ZEROS = (WHOLE, CATCH_UP, NO_DATE)
_HOUR_S, _DAY_S, _LEAP_S = 3600, 86400, clock.LEAP.total_seconds()
# How far the exposure of a whole day, and of a whole week, may be from its length.
_DAY_LEEWAY_S, _WEEK_LEEWAY_S = 4 * _HOUR_S, 12 * _HOUR_S
LONGEST_DAY_H = (_DAY_S + _DAY_LEEWAY_S) / _HOUR_S
# Its ends are in seconds since 1970, or None if they are not known.
TimeSpan = tuple[float | None, float | None]


class DayCount(NamedTuple):
    date: str
    # None if the trap could not see, or saw too little to say that nothing landed.
    # A label that is left out is not known.
    counts: dict[str, int] | None
    abstentions: int | None
    status: str = WHOLE
    # The exposure: the time in which these insects landed.
    hours: float = 0.0
    # The species that the trap could name. A person may have named others.
    sought: frozenset[str] = frozenset()

    def number(self, label: str | None) -> int | None:
        """Return the figure to show for a label, or for None that of the insects not named."""
        number = self.abstentions if label is None else (self.counts or {}).get(label)
        return number if number or self.status in _WITH_ZEROS else None

    def total(self) -> int | None:
        """Return the figure to show for all insects together."""
        if self.counts is None and self.abstentions is None:
            return None
        return sum((self.counts or {}).values()) + (self.abstentions or 0)


def without_doubtful_zeros(record: dict[str, Any]) -> dict[str, Any]:
    """Drop an exported day's zeros unless it was watched to its end. Leave any other record."""
    if record.get("day_status", WHOLE) in _WITH_ZEROS:
        return record
    counts = {label: number for label, number in (record["counts"] or {}).items() if number}
    return record | {"counts": counts or None, "abstentions": record["abstentions"] or None}


def day_of(time: datetime, is_trusted: bool, zone: tzinfo) -> str:
    """Return the date that a frame's catches go to. An untrusted time gives none."""
    return time.astimezone(zone).date().isoformat() if is_trusted else UNDATED


def clock_gaps(spans: Iterable[TimeSpan]) -> list[TimeSpan]:
    """Of the spans between two trusted times with untrusted ones in between, return the long ones.

    What was counted in them is on no day, so the days that they touch are incomplete.
    """
    return [(start, end) for start, end in spans if start and end and end - start > _DAY_LEEWAY_S]


def days_touched(spans: Iterable[TimeSpan], dates: Collection[str], zone: tzinfo) -> set[str]:
    """Return the dates that spans touch. One with an unknown end touches its other and UNDATED."""
    days = set()
    for span in spans:
        first, last = (str(datetime.fromtimestamp(t, zone).date()) if t else UNDATED for t in span)
        days |= {first, last} if None in span else {day for day in dates if first <= day <= last}
    return days.intersection(dates)


def count_days(
    dates: Iterable[str],
    tallies_of: Mapping[str, Sequence[Tally]],
    zone: tzinfo,
    now: float,
    *,
    length: int = 1,
    before: float | None = None,
    broken: Container[str] = (),
) -> list[DayCount]:
    """Judge and add up periods of `length` days, which begin on these dates, in order.

    `before` is the time of the last usable photo before them. Of the `broken` ones, some
    tallies are missing.
    """
    days = []
    for day in dates:
        tallies = tallies_of.get(day, ())
        if not tallies and day not in broken and day != UNDATED:
            days.append(DayCount(day, None, None, NO_DATA))
            continue
        status, exposure_s = NO_DATE, 0.0
        if day != UNDATED:
            since, exposure_s, before = _exposure(tallies, before)
            status = _status(_midnight(day, zone), length * _DAY_S, since, exposure_s)
            if now < _midnight(day, zone, length):
                status = UNFINISHED
        status = INCOMPLETE if day in broken else status
        days.append(count_day(day, tallies, status, round(exposure_s / _HOUR_S, 2)))
    return days


def count_day(day: str, tallies: Iterable[Tally], status: str, hours: float = 0.0) -> DayCount:
    """Add up a day that has been judged. It has zeros only if a frame could show an arrival."""
    counts: dict[str, int] = {}
    abstentions, is_watched, has_caught = 0, False, False
    sought: frozenset[str] = frozenset()
    for tally in tallies:
        if tally.usable > tally.is_first:
            sought = sought.union(tally.sought)
            if status != INCOMPLETE:
                is_watched = True
                counts = dict.fromkeys(tally.sought, 0) | counts
        for label, number in tally.caught.items():
            counts[label] = counts.get(label, 0) + number
        abstentions += tally.abstentions
        has_caught = has_caught or bool(tally.caught or tally.abstentions)
    if is_watched and (has_caught or status in _WITH_ZEROS):
        return DayCount(day, counts, abstentions, status, hours, sought)
    if not (is_watched or has_caught or status in (INCOMPLETE, NO_DATE)):
        return DayCount(day, None, None, NO_DATA)
    caught = counts or None if has_caught else None
    return DayCount(day, caught, abstentions or None, status, hours, sought)


def _exposure(
    tallies: Sequence[Tally], before: float | None
) -> tuple[float | None, float, float | None]:
    """Return when a period's exposure began, for how many seconds it lasted, and when it ended."""
    since, seconds = None, 0.0
    if len(tallies) > 1:
        tallies = sorted((one for one in tallies if one.first), key=attrgetter("first", "last"))
    for tally in tallies:
        if tally.first is None or tally.last is None:
            continue
        # What landed on the last card after its last photo was never seen.
        if before is None or tally.first - before > _LEAP_S:
            before = tally.first
        elif tally.is_first:
            before = max(before, tally.first)
        if tally.last > before:
            since, seconds, before = since or before, seconds + tally.last - before, tally.last
    return since, seconds, before


def _status(start: float, length_s: int, since: float | None, exposure_s: float) -> str:
    # Earlier days that had no photo of their own must not hide that this period was cut short.
    skipped = max(0, (start - (since or start) - 1e-3) // _DAY_S)
    # Rounded, so that a photo's jitter of some seconds decides nothing.
    excess = round((exposure_s - skipped * _DAY_S - length_s) / _HOUR_S) * _HOUR_S
    leeway = _DAY_LEEWAY_S if length_s == _DAY_S else _WEEK_LEEWAY_S
    if excess < -leeway:
        return PARTIAL
    return CATCH_UP if skipped or excess > leeway else WHOLE


@lru_cache(maxsize=10_000)
def _midnight(day: str, zone: tzinfo, days_later: int = 0) -> float:
    later = date.fromisoformat(day) + timedelta(days_later)
    return datetime.combine(later, time(), zone).timestamp()


def dates_between(first: date, last: date) -> list[str]:
    return [(first + timedelta(days=n)).isoformat() for n in range((last - first).days + 1)]


def with_gaps(days: Iterable[str]) -> list[str]:
    """Sort dates, and add those on which the trap was off. A leap of the clock adds none."""
    filled = set(days) - {UNDATED}
    for first, last in pairwise(sorted(map(date.fromisoformat, filled))):
        filled.update(dates_between(first, last) if last - first <= clock.LEAP else ())
    return sorted(filled)
