"""Dates and weeks in the words of the pages."""

from datetime import date

from trapline_fleet.views.weeks.calendar import DAY, WEEK, Weeks


def short_date(day: date) -> str:
    return f"{day.day} {day:%b}"


def long_date(day: date) -> str:
    return f"{short_date(day)} {day.year}"


def latest_days(weeks: Weeks) -> str:
    """Name the seven days of a table. Those of an earlier week have their year."""
    last = weeks.latest + WEEK - DAY
    return f"{short_date(weeks.latest)} to {(long_date if weeks.is_past else short_date)(last)}"


def weeks_ago(weeks: Weeks, today: date) -> str:
    number = (Weeks(today).monday - weeks.monday) // WEEK
    return "last week" if number == 1 else f"{number} weeks ago"


def beside(weeks: Weeks, step: int) -> date:
    """Return the Monday of the week that is so many weeks later."""
    return weeks.monday + step * WEEK
