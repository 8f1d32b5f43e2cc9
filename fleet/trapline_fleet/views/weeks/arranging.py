"""Sort the heat table, cut it to a size that can be read, and choose its shades."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple, TypeVar

from trapline_fleet.views.weeks.calendar import WEEKS
from trapline_fleet.views.weeks.rows import Group, Row

Ranked = TypeVar("Ranked", Row, Group)

# A week's column is named by how many weeks ago it was.
_WEEK_COLUMNS = {f"week-{back}": WEEKS - 1 - back for back in range(WEEKS)}
COLUMNS = ("latest", "name", "change", "limit", "unnamed", *_WEEK_COLUMNS)
_LEAST_ROWS_A_SITE = 3
_SHADES = 4
_LEAST_TOP_SHADE = 20


class Block(NamedTuple):
    """A site, and those of its rows that are shown."""

    site: Group
    rows: list[Row]


def ranked(items: Iterable[Ranked], column: str = "latest", reverse: bool = False) -> list[Ranked]:
    """Sort by a column, highest first unless `reverse`. What has no figure always comes last."""
    if column == "name":
        return list(items)[:: -1 if reverse else 1]

    def key(item: Ranked) -> tuple[bool, float]:
        value = _value(item, column)
        return value is None, (value or 0) * (1 if reverse else -1)

    return sorted(items, key=key)


def pages_of(sites: Sequence[Group], lines: int) -> list[list[Block]]:
    """Cut sites into pages of about so many lines. Of many sites, each shows its first rows."""
    if len(sites) == 1:
        rows = sites[0].rows
        return [[Block(sites[0], rows[at : at + lines])] for at in range(0, len(rows), lines)]
    sizes = [len(site.rows) for site in sites]
    fitting = (most for most in range(lines, 0, -1) if _lines(sizes, most) <= lines)
    most = max(next(fitting, 0) if len(sites) < lines else 0, _LEAST_ROWS_A_SITE)
    pages: list[list[Block]] = []
    room = 0
    for site in sites:
        block = Block(site, site.rows[:most])
        if room <= len(block.rows):
            pages.append([])
            room = lines
        pages[-1].append(block)
        room -= len(block.rows) + 1
    return pages


def shade_steps(rows: Sequence[Row]) -> list[int]:
    """Return the round numbers at which the shades begin.

    They reach up to the highest whole week, or to the lowest limit, or else to a usual number. So a
    few insects do not get the darkest shade merely because no trap has more.
    """
    highest = max((row.series.highest_whole or 0 for row in rows), default=0)
    top = max(highest, min((row.limit for row in rows if row.limit), default=0), _LEAST_TOP_SHADE)
    round_numbers = (digit * 10**power for power in range(9) for digit in (1, 2, 5))
    return [step for step in round_numbers if step <= top][-_SHADES:]


def _lines(sizes: Sequence[int], most: int) -> int:
    return sum(min(size, most) + 1 for size in sizes)


def _value(item: Row | Group, column: str) -> float | None:
    figures = item.series if isinstance(item, Row) else item
    if column == "latest":
        return figures.most_recent.a_week
    if column == "unnamed":
        return item.unnamed.a_week
    if column == "change":
        return change.difference if (change := figures.change) else None
    if column == "limit":
        rows = [item] if isinstance(item, Row) else item.rows
        pairs = ((row.series.against_limit, row.limit) for row in rows)
        return max((n / limit for n, limit in pairs if limit and n is not None), default=None)
    index = _WEEK_COLUMNS[column]
    return (item.series.weeks[index] if isinstance(item, Row) else item.week(index)).a_week
