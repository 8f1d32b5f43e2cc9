"""The rows of the heat table for one subject: a trap's, and a site's, which is their mean."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from trapline.reports.days import WHOLE
from trapline_fleet.views.names import natural_key, site_key
from trapline_fleet.views.weeks.calendar import WEEKS
from trapline_fleet.views.weeks.figures import UNCOUNTED, UNNAMED, Change, Figure, Series, higher_of
from trapline_fleet.views.weeks.means import ends_with, mean_of
from trapline_fleet.views.weeks.sources import Source


class Row(NamedTuple):
    source: Source
    series: Series
    not_named: Series
    limit: int | None

    @property
    def unnamed(self) -> Figure:
        return self.not_named.most_recent

    def reaches_limit(self, figure: Figure) -> bool:
        """Return whether a figure proves that the limit was reached. Part of a week can."""
        return self.limit is not None and figure.against_limit >= self.limit

    @property
    def is_at_limit(self) -> bool:
        return self.limit is not None and (self.series.against_limit or 0) >= self.limit

    @property
    def is_at_limit_only_with_today(self) -> bool:
        shown = self.series.latest, self.series.so_far
        return self.is_at_limit and not any(map(self.reaches_limit, shown))


@dataclass
class Group:
    """Some rows, such as a site's. Its figures are means, so that sites of any size compare."""

    name: str | None
    rows: list[Row]

    def week(self, index: int) -> Figure:
        return mean_of([row.series.weeks[index] for row in self.rows])

    @property
    def weeks(self) -> list[Figure]:
        return [self.week(index) for index in range(WEEKS)]

    @property
    def latest(self) -> Figure:
        return mean_of([row.series.latest for row in self.rows])

    @property
    def so_far(self) -> Figure:
        return mean_of([row.series.so_far for row in self.rows])

    @property
    def most_recent(self) -> Figure:
        return higher_of(self.latest, self.so_far)

    @property
    def unnamed(self) -> Figure:
        latest = mean_of([row.not_named.latest for row in self.rows])
        return higher_of(latest, mean_of([row.not_named.so_far for row in self.rows]))

    @property
    def change(self) -> Change | None:
        """Return the mean change of the traps that have one, so that a blind trap is no decline."""
        end = self.latest.until
        alike = (row.series for row in self.rows if ends_with(row.series.latest.until, end))
        if not (changes := [series.change for series in alike if series.change]):
            return None
        before, difference, _ = (sum(one) / len(changes) for one in zip(*changes, strict=True))
        return Change(before, difference, len(changes))

    @property
    def ever_whole(self) -> int:
        """Return how many traps have a whole week. Only the means of all of those compare."""
        return sum(row.series.highest_whole is not None for row in self.rows)

    @property
    def watched(self) -> int:
        """Return how many traps watched all of the latest seven days."""
        latest = (row.series.latest for row in self.rows)
        return sum(one.status == WHOLE and not one.until for one in latest)

    @property
    def uncounted(self) -> int:
        return sum(row.series.latest.status == UNCOUNTED for row in self.rows)

    @property
    def at_limit(self) -> int:
        return sum(row.is_at_limit for row in self.rows)

    @property
    def rising(self) -> int:
        return sum(row.series.rise is not None for row in self.rows)

    @property
    def in_trouble(self) -> int:
        return sum(bool(row.source.troubles) for row in self.rows)


def rows_of(sources: Iterable[Source], subject: str) -> list[Row]:
    return [
        Row(
            source,
            source.history.series(subject),
            source.history.series(UNNAMED),
            source.limits.get(subject),
        )
        for source in sources
    ]


def by_site(rows: Sequence[Row]) -> list[Group]:
    """Group rows by site, with sites and rows in the order of their names."""
    grouped = defaultdict(list)
    for row in sorted(rows, key=lambda row: natural_key(row.source.name)):
        grouped[site_key(row.source.site)].append(row)
    keys = sorted(grouped, key=lambda key: (not key, natural_key(key)))
    return [Group(grouped[key][0].source.site if key else None, grouped[key]) for key in keys]
