"""Work out a camera trap's weeks from its days."""

from collections.abc import Sequence
from datetime import date

from trapline.config.alerts import ALL
from trapline.reports.days import (
    INCOMPLETE,
    PARTIAL,
    UNFINISHED,
    WHOLE,
    DayCount,
    dates_between,
)
from trapline_fleet.records import Trap
from trapline_fleet.views.days import Recent, date_at, days_of
from trapline_fleet.views.rising import Span, rise_of
from trapline_fleet.views.weeks.calendar import DAY, WEEK, WEEKS, Weeks
from trapline_fleet.views.weeks.figures import (
    Figure,
    History,
    Series,
    figure_of,
    label_of,
    subjects_of,
)

# Rising looks four weeks back, and a fifth makes up for days that were not watched.
_RISING_WEEKS = 5


def last_day_at(trap: Trap, weeks: Weeks, now: float) -> date:
    """Return the trap's own date, as far as it matters to these weeks."""
    today = date_at(trap, now)
    return min(today, weeks.last_day + DAY) if weeks.is_past else today


def camera_history(
    trap: Trap, recent: Recent, weeks: Weeks, now: float, rising_factor: float
) -> History:
    def count(*starts: date | str, length: int = WEEK.days) -> list[DayCount]:
        return days_of(trap, recent.tallies, list(map(str, starts)), now, length, recent.before)

    today, mondays = last_day_at(trap, weeks, now), weeks.mondays
    if weeks.is_past:
        periods = count(*mondays, weeks.monday)
        until = last = weeks.last_day
    else:
        periods = count(*mondays) + count(today - 2 * WEEK, today - WEEK)
        periods += count(today - WEEK + DAY)
        until, last = today - DAY, today
    periods = [_behind_as_partial(period, today) for period in periods]
    days = count(*dates_between(mondays[0], last), length=1)
    by_subject = {}
    for subject in subjects_of(days):
        unsought = _days_unsought(days, label_of(subject))
        figures = tuple(_figure(period, subject, unsought) for period in periods)
        is_current = _spans(days[-WEEK.days :], subject, unsought)
        spans = _spans(days[-_RISING_WEEKS * WEEK.days :], subject, unsought) if is_current else []
        rise, calendar = rise_of(spans, rising_factor), figures[:WEEKS]
        if weeks.is_past:
            by_subject[subject] = Series(calendar, figures[-1], calendar[-1], rise)
        else:
            previous, latest, with_today = figures[WEEKS:]
            by_subject[subject] = Series(calendar, latest, previous, rise, calendar[-1], with_today)
    return History(by_subject, until)


def _behind_as_partial(period: DayCount, today: date) -> DayCount:
    """Tell an unfinished week that has lost over half a day from one that is watched so far."""
    days_over = (today - date.fromisoformat(period.date)).days
    is_behind = period.status == UNFINISHED and period.hours < 24 * (days_over - 0.5)
    return period._replace(status=PARTIAL) if is_behind else period


def _days_unsought(days: Sequence[DayCount], label: str | None) -> set[str]:
    """Return the days on which the trap watched, but its model did not know a species."""
    if label is None:
        return set()
    return {day.date for day in days if day.status == WHOLE and label not in (day.counts or ())}


def _figure(period: DayCount, subject: str, unsought: set[str]) -> Figure:
    figure = figure_of(period, subject)
    if unsought:
        end = str(date.fromisoformat(period.date) + WEEK)
        if lost := sum(period.date <= day < end for day in unsought):
            days = max(0, figure.days - lost)
            is_known = figure.number or days >= 1
            return Figure(figure.number or None, PARTIAL, days) if is_known else Figure()
    return figure


def _spans(days: Sequence[DayCount], subject: str, unsought: set[str]) -> list[Span]:
    """Return what landed in each day's exposure, which holds any blind spell before that day."""
    label = label_of(subject)
    return [
        Span((day.total() if subject == ALL else day.number(label)) or 0, day.hours / 24)
        for day in days
        if day.hours and day.status != INCOMPLETE and day.date not in unsought
    ]
