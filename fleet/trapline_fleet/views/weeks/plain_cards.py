"""Work out the weeks of a position without a camera, by sharing each reading among its days."""

from collections.abc import Sequence
from datetime import datetime, time, tzinfo
from itertools import pairwise

from trapline.reports.days import PARTIAL, UNFINISHED, WHOLE, DayCount, count_days
from trapline.reports.tally import Tally
from trapline_fleet.plain.records import DAY_S, Exposure
from trapline_fleet.plain.times import date_at
from trapline_fleet.views.rising import Span, rise_of
from trapline_fleet.views.weeks.calendar import WEEK, WEEKS, Weeks
from trapline_fleet.views.weeks.figures import (
    Figure,
    History,
    Series,
    figure_of,
    label_of,
    subjects_of,
)

_WEEK_S = WEEK.total_seconds()
# A reading that is older than this says nothing about the present.
CURRENT_DAYS = 15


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
    is_current = (weeks.last_day - until).days <= CURRENT_DAYS
    # Two weeks that share one long reading would always look alike.
    if weeks.is_past:
        is_shared = any(one.start <= edges[-3] and one.end >= edges[-1] for one in exposures)
    else:
        is_shared = False
        bounds += [(end - _WEEK_S, end) for end in (min(last.end - _WEEK_S, last.start), last.end)]
    periods = [_week_between(*pair, exposures, zone, now) for pair in bounds]
    readings = [DayCount("", one.counts, one.abstentions) for one in exposures]
    by_subject = {}
    for subject in subjects_of(readings):
        figures = tuple(_figure(*period, subject) for period in periods)
        spans = [
            Span(int(number), (one.end - one.start) / DAY_S)
            for one, reading in zip(exposures, readings, strict=True)
            # A reading that lies mostly after these weeks must not make them rise.
            if (one.start + one.end) / 2 < edges[-1]
            and (number := figure_of(reading, subject).number) is not None
        ]
        calendar, latest = figures[:WEEKS], figures[-1]
        previous = Figure() if is_shared else figures[-2]
        so_far = Figure() if weeks.is_past else calendar[-1]
        if is_current:
            rise = rise_of(spans, rising_factor)
            by_subject[subject] = Series(calendar, latest, previous, rise, so_far)
        else:
            by_subject[subject] = Series(calendar, so_far=so_far)
    return History(by_subject, until)


def _week_between(
    start: float, end: float, exposures: Sequence[Exposure], zone: tzinfo, now: float
) -> tuple[DayCount, list[Tally]]:
    """Count a week by the rule that a camera's weeks follow, and return it with its parts."""
    parts = [_part(one, start, end) for one in exposures if one.start < end and one.end > start]
    day = date_at(start, zone).isoformat()
    return count_days([day], {day: parts}, zone, now, length=WEEK.days)[0], parts


def _part(exposure: Exposure, start: float, end: float) -> Tally:
    """Return the share of a reading that falls between two times, as if it were a card's tally."""
    first, last = max(start, exposure.start), min(end, exposure.end)
    tally = Tally(is_first=True, first=first, last=last)
    tally.add_frames(True, list(exposure.counts), 2)
    for label, number in (*exposure.counts.items(), (None, exposure.abstentions)):
        tally.add_catches(label, exposure.share(number, first, last))
    return tally


def _figure(period: DayCount, parts: Sequence[Tally], subject: str) -> Figure:
    figure, label = figure_of(period, subject), label_of(subject)
    is_short = label and any(label not in part.sought for part in parts)
    # Nobody knows what has landed since the last reading, so no week is watched "so far".
    if figure.status == UNFINISHED or (is_short and figure.status == WHOLE):
        return Figure(figure.number or None, PARTIAL, figure.days)
    return figure
