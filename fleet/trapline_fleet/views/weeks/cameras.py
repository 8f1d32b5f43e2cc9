"""Work out a camera trap's weeks from its days."""

from collections.abc import Sequence
from datetime import date

from trapline.reports.days import CATCH_UP, INCOMPLETE, PARTIAL, UNFINISHED, DayCount, dates_between
from trapline_fleet.records import Trap
from trapline_fleet.views.days import Recent, date_at, days_of
from trapline_fleet.views.rising import Span, rise_of
from trapline_fleet.views.weeks.calendar import DAY, WEEK, WEEKS, Weeks
from trapline_fleet.views.weeks.figures import (
    History,
    Series,
    figure_of,
    is_counted,
    number_of,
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
    days = count(*dates_between(mondays[0], last), length=1)
    parts = [watched_in(period, days) for period in periods]
    periods = [_judged_so_far(*pair, today) for pair in zip(periods, parts, strict=True)]
    by_subject = {}
    for subject in subjects_of(days):
        figures = tuple(figure_of(*pair, subject) for pair in zip(periods, parts, strict=True))
        spans = _spans(days, subject, last)
        rise, calendar = rise_of(spans, rising_factor), figures[:WEEKS]
        if weeks.is_past:
            by_subject[subject] = Series(calendar, figures[-1], calendar[-1], rise)
        else:
            previous, latest, with_today = figures[WEEKS:]
            by_subject[subject] = Series(calendar, latest, previous, rise, calendar[-1], with_today)
    return History(by_subject, until)


def watched_in(week: DayCount, days: Sequence[DayCount]) -> list[DayCount]:
    end = str(date.fromisoformat(week.date) + WEEK)
    return [day for day in days if week.date <= day.date < end and (day.hours or day.sought)]


def _is_current(days: Sequence[DayCount], last: date) -> bool:
    """Return whether some days reach the last one, or its eve, since its photo may be to come."""
    return bool(days) and days[-1].date >= str(last - DAY)


def _judged_so_far(period: DayCount, days: Sequence[DayCount], today: date) -> DayCount:
    """Call a week unfinished only if its catch is that of its own days so far."""
    if period.status != UNFINISHED:
        return period
    days_over = (today - date.fromisoformat(period.date)).days
    if period.hours < 24 * (days_over - 0.5) or not _is_current(days, today):
        return period._replace(status=PARTIAL)
    # Its exposure may begin on the eve, and end today.
    if period.hours > 24 * (days_over + 2) and period.total():
        return period._replace(status=CATCH_UP)
    return period


def _spans(days: Sequence[DayCount], subject: str, last: date) -> list[Span]:
    """Return what landed in each day's exposure, or nothing if the subject is no longer counted."""
    first = str(last - _RISING_WEEKS * WEEK)
    counted = [
        day
        for day in days
        if day.date > first and day.hours and day.status != INCOMPLETE and is_counted(day, subject)
    ]
    spans = [Span(number_of(day, subject) or 0, day.hours / 24) for day in counted]
    return spans if _is_current(counted, last) else []
