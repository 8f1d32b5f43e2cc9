"""Hold what names are read to say against the real times of their files.

An upload only makes a file late, so lateness alone never counts against a name.
"""

from collections import defaultdict
from collections.abc import Iterable
from datetime import date, datetime, timedelta, tzinfo
from statistics import median_low
from typing import NamedTuple

from trapline import clock

DAY = timedelta(days=1)
# A file this close to a time was written at that time.
UPLOAD = timedelta(minutes=10)
# Files that came over longer than this are no backlog.
_BACKLOG = timedelta(hours=1)
# A memory card's file times are off by its zone when it is read in another.
_WIDEST_ZONE = timedelta(hours=14)


class Reading(NamedTuple):
    """When a photo was taken by its name, and when its file was really written."""

    taken: datetime
    written: datetime
    has_time_of_day: bool

    @property
    def delay(self) -> timedelta:
        return self.written - self.taken


def span(times: Iterable[datetime]) -> timedelta:
    ordered = sorted(times)
    return ordered[-1] - ordered[0] if ordered else timedelta()


def in_step(readings: list[Reading]) -> int:
    """Count the files that were written with the usual delay."""
    usual = median_low([one.delay for one in readings] or [timedelta()])
    return sum(abs(one.delay - usual) <= UPLOAD for one in readings)


def contradicted(readings: list[Reading], may_be_ids: bool, zone: tzinfo) -> set[Reading]:
    """Return the readings that no upload explains."""
    if may_be_ids and all(abs(one.delay) > clock.LEAP for one in readings):
        # A copy keeps the photos' pace or is quicker, and is done within a day.
        longest = min(span(one.taken for one in readings) + UPLOAD, DAY)
        is_out_of_step = 2 * in_step(readings) <= len(readings)
        if is_out_of_step and span(one.written for one in readings) > longest:
            return set(readings)
    by_date: dict[date, list[Reading]] = defaultdict(list)
    for one in readings:
        # Where there is a time of day, it must show that the file was written at once.
        is_evidence = not one.has_time_of_day or (one.delay + UPLOAD) % DAY <= 2 * UPLOAD
        by_date[one.taken.astimezone(zone).date()] += [one] if is_evidence else []
    against = set()
    for day, alike in by_date.items():
        is_too_early = any(one.delay < -_WIDEST_ZONE for one in alike)
        if is_too_early or span(one.written for one in alike) > DAY:
            for one in alike:
                # A camera that dates its photos also names the day on which it catches up.
                written = one.written.astimezone(zone).date()
                if written < day or written not in by_date:
                    against.add(one)
    return against


def are_overruled(readings: list[Reading], against: set[Reading], zone: tzinfo) -> bool:
    """Return whether the files are so well supported that they date the photos instead."""
    written = span(one.written for one in against)
    # Months apart, the files may be a copy's or a wrong clock's, unless they cover more days.
    if all(abs(one.delay) > clock.LEAP for one in readings):
        return written > span(one.taken for one in readings) + DAY
    # A steady shift is as likely the files' wrong clock as a folder named for a later day.
    if all(one.delay < UPLOAD for one in readings) and _longest_day(readings, zone) <= DAY:
        return False
    return written > _BACKLOG


def _longest_day(readings: list[Reading], zone: tzinfo) -> timedelta:
    """Return the longest span of the files that have one date in their names."""
    by_name = defaultdict(list)
    for one in readings:
        by_name[one.taken.astimezone(zone).date()].append(one.written)
    return max(map(span, by_name.values()))
