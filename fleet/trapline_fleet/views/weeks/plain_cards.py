"""Work out the weeks of a position without a camera, by sharing each reading among its days."""

from collections.abc import Sequence
from datetime import date, datetime, time, tzinfo
from itertools import pairwise

from trapline.reports.days import PARTIAL, UNFINISHED, WHOLE, DayCount, count_day, count_days
from trapline.reports.tally import Tally
from trapline_fleet.plain.exposures import comparable, whole_ones
from trapline_fleet.plain.records import Exposure
from trapline_fleet.plain.times import date_at
from trapline_fleet.views.rising import Span, rise_of
from trapline_fleet.views.weeks.calendar import DAY, WEEK, WEEKS, Weeks
from trapline_fleet.views.weeks.figures import (
    Figure,
    History,
    Series,
    figure_of,
    is_counted,
    number_of,
    subjects_of,
)

_WEEK_S = WEEK.total_seconds()


def is_current(read_on: date, weeks: Weeks) -> bool:
    """Return whether a reading reaches into the seven days that a table is about."""
    return read_on >= weeks.latest


def position_history(
    exposures: Sequence[Exposure], weeks: Weeks, zone: tzinfo, now: float, rising_factor: float
) -> History:
    """Return a position's figures. At present, its latest seven days end at its last reading."""
    days = (*weeks.mondays, *[weeks.monday] * weeks.is_past, weeks.monday + WEEK)
    edges = [datetime.combine(day, time(), zone).timestamp() for day in days]
    if not (exposures := [one for one in exposures if one.start < edges[-1]]):
        return History({}, weeks.last_day)
    last, bounds = exposures[-1], list(pairwise(edges))
    until = date_at(last.end, zone)
    # Two weeks that share one long reading would always look alike.
    if weeks.is_past:
        is_shared = any(one.start <= edges[-3] and one.end >= edges[-1] for one in exposures)
    else:
        is_shared = False
        bounds += [(end - _WEEK_S, end) for end in (min(last.end - _WEEK_S, last.start), last.end)]
    wholes = whole_ones(exposures)
    periods = [_week_between(*pair, exposures, wholes, zone, now) for pair in bounds]
    # A reading that lies mostly after these weeks must not make them rise.
    timely = [one for one in exposures if (one.start + one.end) / 2 < edges[-1]]
    readings = [(one, _as_period(_part(one, one.start, one.end))) for one in comparable(timely)]
    by_subject = {}
    for subject in subjects_of(DayCount("", one.counts, 0) for one in exposures):
        figures = tuple(figure_of(*period, subject)._replace(cards=1) for period in periods)
        calendar, latest = figures[:WEEKS], figures[-1]
        previous = Figure() if is_shared else figures[-2]
        so_far = Figure() if weeks.is_past else calendar[-1]
        if not weeks.is_past:
            latest = latest._replace(read_on=until)
        if not weeks.is_past and until < weeks.last_day - DAY:
            latest = latest._replace(until=until) if is_current(until, weeks) else Figure()
        counted = [
            (one.end, Span(number_of(reading, subject) or 0, reading.hours / 24))
            for one, reading in readings
            if is_counted(reading, subject)
        ]
        rise = None
        if counted and is_current(date_at(counted[-1][0], zone), weeks):
            rise = rise_of([span for _, span in counted], rising_factor)
        by_subject[subject] = Series(calendar, latest, previous, rise, so_far)
    return History(by_subject, until)


def _week_between(
    start: float,
    end: float,
    exposures: Sequence[Exposure],
    wholes: Sequence[Exposure],
    zone: tzinfo,
    now: float,
) -> tuple[DayCount, list[DayCount]]:
    """Count a week by the rule that a camera's weeks follow, and return it with its parts."""
    day = date_at(start, zone).isoformat()

    def count(some: Sequence[Exposure]) -> tuple[DayCount, list[Tally]]:
        parts = [_part(one, start, end) for one in some if one.start < end and one.end > start]
        return count_days([day], {day: parts}, zone, now, length=WEEK.days)[0], parts

    week, parts = count(exposures)
    lacks_a_side = (
        week.status == WHOLE and len(wholes) < len(exposures) and count(wholes)[0].status != WHOLE
    )
    # Nobody knows what has landed since the last reading, so no week is watched "so far".
    if lacks_a_side or week.status == UNFINISHED:
        week = count_day(day, parts, PARTIAL, week.hours)
    return week, [_as_period(part, day) for part in parts]


def _part(exposure: Exposure, start: float, end: float) -> Tally:
    """Return the share of a reading that falls between two times, as if it were a card's tally."""
    first, last = max(start, exposure.start), min(end, exposure.end)
    tally = Tally(is_first=True, first=first, last=last)
    tally.add_frames(True, list(exposure.counts), 2)
    for label, number in (*exposure.counts.items(), (None, exposure.abstentions)):
        tally.add_catches(label, exposure.share(number, first, last))
    return tally


def _as_period(part: Tally, day: str = "") -> DayCount:
    return count_day(day, [part], WHOLE, ((part.last or 0) - (part.first or 0)) / 3600)
