"""The figures of the heat table, each with how far it can be trusted."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import date
from typing import NamedTuple

from trapline.config.alerts import ALL, limit_key, limited_species
from trapline.reports.days import NO_DATA, PARTIAL, UNFINISHED, WHOLE, DayCount
from trapline_fleet.views.rising import Rise
from trapline_fleet.views.weeks.calendar import WEEK, WEEKS

# A subject is what a table counts: a species as it is written among limits, ALL, or this.
UNNAMED = "(not named)"


class Figure(NamedTuple):
    """The catch of seven days."""

    # None is never zero. In a site's figure it is the mean of its traps.
    number: float | None = None
    # As that of a day.
    status: str = NO_DATA
    # The time in which those insects landed.
    days: float = 0.0
    # In a site's figure, how many traps the mean is of.
    traps: int = 0

    @property
    def a_week(self) -> float | None:
        """Return the number to rank by. What landed over more than a week is scaled down to one."""
        if self.number and self.status != WHOLE and self.days > WEEK.days:
            return self.number * WEEK.days / self.days
        return self.number


class Change(NamedTuple):
    before: float
    difference: float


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
    against_limit: float = field(init=False)
    highest_whole: float = field(init=False)
    # None unless both spans are whole.
    change: Change | None = field(init=False, default=None)

    def __post_init__(self) -> None:
        latest, previous = self.latest, self.previous
        self.most_recent = higher_of(latest, self.so_far)
        self.against_limit = higher_of(self.most_recent, self.with_today).a_week or 0
        wholes = (one.number or 0 for one in (*self.weeks, latest) if one.status == WHOLE)
        self.highest_whole = max(wholes, default=0)
        if latest.status == previous.status == WHOLE:
            before = previous.number or 0
            self.change = Change(before, (latest.number or 0) - before)


class History(NamedTuple):
    by_subject: dict[str, Series]
    # The last of the latest seven days.
    until: date


def subjects_of(periods: Iterable[DayCount]) -> list[str]:
    labels = {label for period in periods for label in period.counts or ()}
    return [*map(limit_key, sorted(labels)), UNNAMED, ALL]


def label_of(subject: str) -> str | None:
    """Return a subject's species, or None if it is not one."""
    return None if subject == UNNAMED else limited_species(subject)


def title_of(subject: str) -> str:
    return {ALL: "all insects", UNNAMED: "not named"}.get(subject, subject)


def figure_of(period: DayCount, subject: str) -> Figure:
    number = period.total() if subject == ALL else period.number(label_of(subject))
    if number is None and period.status == WHOLE:
        # The trap's model did not know the species.
        return Figure()
    return Figure(number, period.status, period.hours / 24)


def higher_of(latest: Figure, so_far: Figure) -> Figure:
    """Return the figure of some finished days, unless one that includes today is higher."""
    return so_far if (so_far.a_week or 0) > (latest.a_week or 0) else latest


def mean_of(figures: Sequence[Figure]) -> Figure:
    """Average the whole figures. With none of those, average the most alike of the rest."""
    if wholes := [figure.number or 0 for figure in figures if figure.status == WHOLE]:
        return Figure(sum(wholes) / len(wholes), WHOLE, traps=len(wholes))
    unfinished = [figure for figure in figures if figure.status == UNFINISHED]
    if not (alike := unfinished or [figure for figure in figures if figure.status != NO_DATA]):
        return Figure()
    mean = sum(figure.a_week or 0 for figure in alike) / len(alike)
    return Figure(mean or None, UNFINISHED if unfinished else PARTIAL, traps=len(alike))
