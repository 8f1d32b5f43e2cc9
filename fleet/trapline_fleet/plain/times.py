"""Turn the dates that a technician gives into times, and refuse those that cannot be right."""

import time
from datetime import date, datetime, timedelta, tzinfo

from trapline import clock
from trapline.errors import ChangeError
from trapline_fleet.plain.records import ONE_VISIT_S, Visit

_LONGEST_EXPOSURE = timedelta(days=366)


def date_at(moment: float, zone: tzinfo) -> date:
    return datetime.fromtimestamp(moment, zone).date()


def is_out_of_order(visit: Visit, last: Visit | None, zone: tzinfo) -> bool:
    """Say whether a visit's photos are older than the last accepted ones."""
    if last is None or visit.taken > last.taken - ONE_VISIT_S:
        return False
    return visit.is_dated or date_at(visit.taken, zone) < date_at(last.taken, zone)


def redate(visit: Visit, typed: str, zone: tzinfo) -> None:
    """Move a visit to the date that was typed, if that is another."""
    if not typed or (day := _date_of(typed)) == date_at(visit.taken, zone):
        return
    moment = _on(day, visit.taken, zone)
    if day > date_at(time.time(), zone) or not clock.is_plausible(moment):
        raise ChangeError(f"The card cannot have been photographed on {day}. Check that date.")
    visit.taken, visit.is_dated = min(moment.timestamp(), time.time()), False


def time_hung(typed: str, visit: Visit, last: Visit | None, zone: tzinfo) -> float:
    """Return when a card was hung: a whole number of days ago, or else at the last visit."""
    if not typed:
        raise ChangeError("Give the date on which the card was hung.")
    day, taken = _date_of(typed), date_at(visit.taken, zone)
    if last and day == date_at(last.taken, zone):
        return last.taken
    if day >= taken:
        raise ChangeError(
            f"The card must have been hung before {taken}, when it was photographed. "
            "If it was hung on that day, choose that it has only just been hung."
        )
    if taken - day > _LONGEST_EXPOSURE:
        raise ChangeError(f"{day} is over a year before the photo was taken. Check that date.")
    if last and day < date_at(last.taken, zone):
        raise ChangeError(
            f"Another card hung here until {date_at(last.taken, zone)}, so this one cannot have "
            f"been hung on {day}. Check the date. Two cards that hang together need two positions."
        )
    return _on(day, visit.taken, zone).timestamp()


def _date_of(typed: str) -> date:
    try:
        return date.fromisoformat(typed.strip())
    except ValueError:
        raise ChangeError("Give a date as year, month and day, such as 2026-06-01.") from None


def _on(day: date, moment: float, zone: tzinfo) -> datetime:
    """Return the same time of day on another date."""
    return datetime.combine(day, datetime.fromtimestamp(moment, zone).timetz())
