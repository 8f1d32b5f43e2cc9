"""Read the stamps in a folder's names together, since one name alone often has two readings."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from datetime import date, datetime, time, timedelta, timezone, tzinfo
from itertools import pairwise
from statistics import median
from typing import NamedTuple

from trapline import clock
from trapline.cameras.cross_check import (
    DAY,
    UPLOAD,
    Reading,
    are_overruled,
    contradicted,
    in_step,
    span,
)
from trapline.cameras.file_times import FileTime
from trapline.cameras.stamps import Stamp
from trapline.cameras.unchecked import in_folders_of_visits, look_like_twelve_hours
from trapline.config import DateOrder

# Digits without separators are dates only if nearly all of their kind are.
_NEARLY_ALL = 0.9
_YEARS = range(2000, 2060)
_HALF_DAY = "the names do not tell morning from afternoon"
_VISIT = (
    "a folder's date may be that of a visit or a download, and not of its photos; "
    "copy them again with their times, as `cp -p` does"
)


class NameTime(NamedTuple):
    time: datetime
    has_time_of_day: bool
    # Why it cannot be trusted, if it cannot.
    doubt: str | None


class NameReader:
    def __init__(self, zone: tzinfo, order: DateOrder | None) -> None:
        self._zone, self._order = zone, order

    def read(
        self, stamps: Mapping[str, Stamp], files: Mapping[str, FileTime], wanted: set[str]
    ) -> dict[str, NameTime]:
        """Return the times that paths state, for every form of name that a wanted path has."""
        forms: dict[str, dict[str, Stamp]] = defaultdict(dict)
        for path, stamp in stamps.items():
            forms[stamp.form][path] = stamp
        times: dict[str, NameTime] = {}
        for form, group in forms.items():
            if not wanted.isdisjoint(group) and (group := _without_counters(form, group)):
                times.update(self._read_form(form, group, files))
        return times

    def _read_form(
        self, form: str, group: dict[str, Stamp], files: Mapping[str, FileTime]
    ) -> dict[str, NameTime]:
        """Return the times in the names of one form, or none if the files' own are better."""
        orders, is_shared = self._possible_orders(group, files), _is_shared(group)
        # A date that every name shares, while the photos came over days, names the series.
        longest = UPLOAD if any(stamp.time is not None for stamp in group.values()) else DAY
        if is_shared and span(files[one].time for one in group if files[one].is_real) > longest:
            return {}
        times = {}
        for path, stamp in group.items():
            file = files[path]
            if days := [stamp.dates[order] for order in orders if order in stamp.dates]:
                taken, doubt = moment(days[0], stamp.time, file.time, self._zone), None
                if len(set(days)) > 1:
                    doubt = (
                        f"the dates in the names can be read {' or '.join(orders)}; "
                        "set camera.date_order, and count them into a new --state"
                    )
                elif is_shared and _may_be_a_label(path, stamp, len(group)):
                    if file.is_real and abs(taken - file.time) <= UPLOAD:
                        taken = file.time
                    elif file.is_real and stamp.time is None:
                        continue
                    else:
                        doubt = "the date in the names may be that of the series, or an ID"
                times[path] = NameTime(taken, stamp.time is not None, doubt)
        if times and all(_fits_twelve_hours(stamp.time) for stamp in group.values()):
            times = self._with_afternoons(times, files)
        by_folder = {
            path: name.time.astimezone(self._zone).date()
            for path, name in times.items()
            if not name.has_time_of_day and "/" in path[group[path].start :]
        }
        for path in in_folders_of_visits(by_folder):
            if not (files[path].is_real or times[path].doubt):
                times[path] = times[path]._replace(doubt=_VISIT)
        readings = _readings(times, files)
        against = contradicted(list(readings.values()), _may_be_an_id(form), self._zone)
        if against and are_overruled(list(readings.values()), against, self._zone):
            return {}
        for path in (path for path, reading in readings.items() if reading in against):
            times[path] = times[path]._replace(doubt="the names and the files' own times disagree")
        return times

    def _with_afternoons(
        self, times: dict[str, NameTime], files: Mapping[str, FileTime]
    ) -> dict[str, NameTime]:
        """Read the hours as a twelve-hour clock's, if more files are then in step with them."""
        twelve = {}
        for path, name in times.items():
            local, file = name.time.astimezone(self._zone), files[path]
            am, pm = (local.replace(hour=local.hour % 12 + half) for half in (0, 12))
            taken = (pm if pm <= file.time + UPLOAD else am).astimezone(timezone.utc)
            doubt = None if file.is_real else _HALF_DAY
            twelve[path] = NameTime(taken, True, name.doubt or doubt)
        plain, other = (list(_readings(one, files).values()) for one in (times, twelve))
        local_times = [name.time.astimezone(self._zone) for name in times.values()]
        if not plain and look_like_twelve_hours(local_times):
            return {path: one._replace(doubt=one.doubt or _HALF_DAY) for path, one in times.items()}
        return twelve if in_step(other) > max(in_step(plain), len(plain) / 2) else times

    def _possible_orders(
        self, group: Mapping[str, Stamp], files: Mapping[str, FileTime]
    ) -> list[DateOrder]:
        """Return the orders that the evidence leaves, that with the shortest span of days first."""
        valid = Counter(order for stamp in group.values() for order in stamp.dates)
        if self._order and self._order in valid:
            return [self._order]
        if len(valid) == 1:
            return list(valid)
        agreeing: Counter[DateOrder] = Counter()
        possible: Counter[DateOrder] = Counter()
        for path, stamp in group.items():
            file = files[path]
            for order, day in stamp.dates.items():
                taken = moment(day, stamp.time, file.time, self._zone)
                # By chance, a copy may be made on the day of the wrong reading.
                near = DAY if file.is_real else UPLOAD * (stamp.time is not None)
                agreeing[order] += abs(taken - file.time) < near
                # No photo is taken after its file was written, if that time is worth anything.
                is_early = taken <= file.time + DAY or not clock.is_plausible(file.time)
                possible[order] += is_early and clock.is_plausible(taken)

        def days_spanned(order: DateOrder) -> timedelta:
            days = [stamp.dates[order] for stamp in group.values() if order in stamp.dates]
            return max(days) - min(days)

        scores = {order: (valid[order], agreeing[order], possible[order]) for order in valid}
        best = max(scores.values())
        return sorted((one for one in scores if scores[one] == best), key=days_spanned)


def moment(day: date, at: time | None, modified: datetime, zone: tzinfo) -> datetime:
    """Return a local time in UTC. Where that leaves a choice, the file's own time makes it."""
    if at is None:
        first, last = (datetime.combine(day, end, zone) for end in (time(), clock.DATE_ONLY))
        return min(max(first, modified), last).astimezone(timezone.utc)
    local = datetime.combine(day, at, at.tzinfo or zone)
    # Daylight saving repeats an hour.
    readings = (local.replace(fold=fold).astimezone(timezone.utc) for fold in (0, 1))
    return min(readings, key=lambda reading: abs(reading - modified))


def _readings(times: Mapping[str, NameTime], files: Mapping[str, FileTime]) -> dict[str, Reading]:
    """Pair each name that is otherwise beyond doubt with its file's time, if that is real."""
    return {
        path: Reading(name.time, file.time, name.has_time_of_day)
        for path, name in times.items()
        if (file := files[path]).is_real and clock.is_plausible(file.time) and not name.doubt
    }


def _fits_twelve_hours(at: time | None) -> bool:
    # A name that states its zone was written by a program, with 24 hours.
    return at is not None and at.tzinfo is None and 1 <= at.hour <= 12


def _may_be_an_id(form: str) -> bool:
    return form in ("bare short", "bare Unix")


def _without_counters(form: str, group: dict[str, Stamp]) -> dict[str, Stamp]:
    """Drop the times, or the whole stamps, that the other names show to be counters or IDs."""
    runs = {stamp.run for stamp in group.values() if stamp.run is not None}
    unreadable = sum(stamp.run is not None and stamp.time is None for stamp in group.values())
    rolls_over = any(run % 100 == 59 and run + 41 in runs for run in runs) and 60 not in runs
    counts_up = {1, 2} <= runs or 2 * sum(run + 1 in runs for run in runs) > len(runs)
    if not rolls_over and (counts_up or unreadable):
        group = {
            path: stamp if stamp.run is None else stamp._replace(time=None, run=None)
            for path, stamp in group.items()
        }
    dated = {path: stamp for path, stamp in group.items() if stamp.dates}
    if form == "short" and all(s.time is None or s.run in _YEARS for s in group.values()):
        # Alone or beside a year, these may be times of day, which as dates leap over the years.
        years: dict[DateOrder, list[int]] = defaultdict(list)
        for stamp in dated.values():
            for order, day in stamp.dates.items():
                years[order].append(day.year)
        fits = (len(one) == len(group) and max(one) - min(one) <= 1 for one in years.values())
        return dated if any(fits) else {}
    if form.startswith("bare") and len(dated) < _NEARLY_ALL * len(group):
        # A full date with a time is no accident, whatever lies beside it.
        return {p: s for p, s in dated.items() if s.time is not None and "year" in form}
    if _may_be_an_id(form):
        moments = sorted(
            datetime.combine(next(iter(stamp.dates.values())), stamp.time, timezone.utc)
            for stamp in dated.values()
            if stamp.time is not None
        )
        steps = [(later - earlier).total_seconds() for earlier, later in pairwise(moments)]
        if not moments or (steps and median(steps) <= 1):
            return {}
    return dated


def _is_shared(group: Mapping[str, Stamp]) -> bool:
    first = next(iter(group.values()))
    return all((one.dates, one.time) == (first.dates, first.time) for one in group.values())


def _may_be_a_label(path: str, stamp: Stamp, sharers: int) -> bool:
    """Return whether a stamp that all names share may be something other than a capture time."""
    if stamp.time is not None:
        return sharers > 2 or _may_be_an_id(stamp.form)
    is_in_source_name = "/" not in path[: stamp.start]
    follows_letters = re.search(r"[^\W\d_]$", path[: stamp.start]) is not None
    is_bare = stamp.form.startswith("bare") and "-WA" not in path and sharers > 1
    return is_in_source_name or follows_letters or is_bare or "short" in stamp.form
