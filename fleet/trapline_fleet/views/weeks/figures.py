"""The figures of the heat table, each with how far it can be trusted."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import date, timedelta
from typing import NamedTuple

from trapline.alerts.limits import Found, highest
from trapline.config.alerts import ALL, limit_key, limited_species
from trapline.reports.days import INCOMPLETE, LONGEST_DAY_H, NO_DATA, PARTIAL, WHOLE, DayCount
from trapline_fleet.views.rising import Rise
from trapline_fleet.views.weeks.calendar import WEEK, WEEKS

# A subject is what a table counts: a species as it is written among limits, ALL, or this.
UNNAMED = "(not named)"
# The status of a time in which the trap watched, but its model could not recognise the species.
UNCOUNTED = "uncounted"


class Figure(NamedTuple):
    """The catch of seven days."""

    # None is never zero. In a site's figure it is the mean of its traps.
    number: float | None = None
    # As that of a day, or UNCOUNTED.
    status: str = NO_DATA
    # The time in which those insects landed.
    days: float = 0.0
    # In a site's figure, how many traps the mean is of.
    traps: int = 0
    # How many plain cards it is of. Their catch is shared among days, so it is an estimate.
    cards: int = 0
    # A plain card's latest seven days end at its reading, of this day.
    read_on: date | None = None
    # That day, if it is before yesterday. The figure is then averaged only with its like.
    until: date | None = None
    # How many must have landed within seven days. A site's figure is held against no limit.
    against_limit: float = 0.0

    @property
    def a_week(self) -> float | None:
        """Return the number to rank by. What landed over more than a week is scaled down to one."""
        if self.number and self.status != WHOLE and self.days > WEEK.days:
            return self.number * WEEK.days / self.days
        return self.number


class Change(NamedTuple):
    before: float
    difference: float
    # In a site's change, how many traps it is the mean of.
    traps: int = 0


@dataclass(slots=True)
class Series:
    """One subject's figures at one trap."""

    # Calendar weeks, oldest first.
    weeks: tuple[Figure, ...] = (Figure(),) * WEEKS
    # The latest seven finished days or an earlier week, and the seven days before.
    latest: Figure = field(default_factory=Figure)
    previous: Figure = field(default_factory=Figure)
    rise: Rise | None = None
    # This week, which is not over. A table of the past has neither this figure nor the next.
    so_far: Figure = field(default_factory=Figure)
    # Today and the six days before, on which an alert is raised.
    with_today: Figure = field(default_factory=Figure)
    # These follow from the rest, and are kept since each page needs them of every trap.
    most_recent: Figure = field(init=False)
    # None if nothing is known, so that a blind trap is not taken for a calm one.
    against_limit: float | None = field(init=False)
    highest_whole: float | None = field(init=False)
    # None unless both spans are whole.
    change: Change | None = field(init=False, default=None)

    def __post_init__(self) -> None:
        latest, previous = self.latest, self.previous
        self.most_recent = higher_of(latest, self.so_far)
        recent = latest, self.so_far, self.with_today
        known = (one.against_limit for one in recent if one.against_limit or one.number is not None)
        self.against_limit = max(known, default=None)
        wholes = (one.number or 0 for one in (*self.weeks, latest) if one.status == WHOLE)
        self.highest_whole = max(wholes, default=None)
        if latest.status == previous.status == WHOLE:
            before = previous.number or 0
            self.change = Change(before, (latest.number or 0) - before)


@dataclass(slots=True)
class History:
    by_subject: dict[str, Series]
    # The last of the latest seven days.
    until: date
    _of_others: Series | None = field(init=False, default=None)

    def series(self, subject: str) -> Series:
        """Return a subject's figures, even if it is a species that this trap has never heard of."""
        if found := self.by_subject.get(subject) or self._of_others:
            return found
        watched = self.by_subject.get(ALL, Series())
        latest, so_far, *weeks = (
            Figure(status=UNCOUNTED if one.days else NO_DATA)
            for one in (watched.latest, watched.so_far, *watched.weeks)
        )
        self._of_others = Series(tuple(weeks), latest, so_far=so_far)
        return self._of_others


def subjects_of(periods: Iterable[DayCount]) -> list[str]:
    labels = {label for period in periods for label in (*(period.counts or ()), *period.sought)}
    return [*map(limit_key, sorted(labels)), UNNAMED, ALL]


def label_of(subject: str) -> str | None:
    """Return a subject's species, or None if it is not one."""
    return None if subject == UNNAMED else limited_species(subject)


def title_of(subject: str) -> str:
    return {ALL: "all insects", UNNAMED: "not named"}.get(subject, subject)


def is_counted(period: DayCount, subject: str) -> bool:
    """Return whether the trap could recognise a subject, if it saw at all."""
    return (label := label_of(subject)) is None or label in period.sought


def number_of(period: DayCount, subject: str) -> int | None:
    return period.total() if subject == ALL else period.number(label_of(subject))


def found_in(week: DayCount, days: Iterable[DayCount], subject: str) -> Found:
    """Return what a week holds against a limit, in the table and in the alerts alike."""
    whole = Found(number_of(week, subject) or 0, timedelta(hours=week.hours))
    if week.status == WHOLE:
        return whole
    # A long, quiet blind spell must not hide what has been seen to land since.
    first = date.fromisoformat(week.date)
    since = sum(
        number_of(day, subject) or 0
        for day in days
        if day.hours <= 24 * (date.fromisoformat(day.date) - first).days + LONGEST_DAY_H
    )
    return highest(WEEK, Found(since, WEEK), whole)


def figure_of(period: DayCount, parts: Sequence[DayCount], subject: str) -> Figure:
    """Return a period's figure. Only those of its watched parts count that knew the species."""
    number, label = number_of(period, subject), label_of(subject)
    counted = [part for part in parts if label is None or label in part.sought]
    found = found_in(period, parts, subject).within(WEEK)
    if len(counted) == len(parts):
        return Figure(number, period.status, period.hours / 24, against_limit=found)
    if not (counted or number):
        return Figure(status=UNCOUNTED)
    status = INCOMPLETE if period.status == INCOMPLETE else PARTIAL
    days = sum(part.hours for part in counted) / 24
    return Figure(number or None, status, days, against_limit=found)


def higher_of(latest: Figure, so_far: Figure) -> Figure:
    """Return the figure of some finished days, unless one that includes today is higher."""
    return so_far if (so_far.a_week or 0) > (latest.a_week or 0) else latest
