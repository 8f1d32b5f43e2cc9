"""How the heat table writes a figure. Its text and its outline say all that its shade does."""

from bisect import bisect_right
from collections.abc import Sequence
from typing import NamedTuple

from trapline.reports.days import CATCH_UP, INCOMPLETE, NO_DATA, PARTIAL, UNFINISHED, WHOLE
from trapline_fleet.views.weeks.figures import UNCOUNTED, Change, Figure, title_of
from trapline_fleet.views.weeks.rows import Group, Row
from trapline_fleet.web.dates import beside, latest_days, long_date, short_date, weeks_ago


class Cell(NamedTuple):
    text: str
    note: str
    # Its classes in heat.css.
    style: str


def trap_cells(row: Row, steps: Sequence[int]) -> list[Cell]:
    """Return a trap's weeks, its latest seven days, its change and its unnamed insects."""
    cells = []
    for figure in (*row.series.weeks, row.series.latest):
        text, note, style = _cell(figure, steps, _exposure(figure))
        if row.reaches_limit(figure):
            text, style = f"{text}!", f"{style} over"
        cells.append(Cell(text, note, style))
    return [*cells, _change(row.series.change), _cell(row.unnamed, (), _exposure(row.unnamed))]


def mean_cells(group: Group, steps: Sequence[int]) -> list[Cell]:
    """Return the same columns for a group of traps."""
    size, ever_whole, latest = len(group.rows), group.ever_whole, group.latest

    def share(traps: int) -> str:
        # A cell has no room for two long numbers.
        return "" if traps == size else f"{traps} of {size}" if size < 100 else f"of {traps}"

    def cell(figure: Figure, steps: Sequence[int]) -> Cell:
        made = _cell(figure, steps, share(figure.traps))
        # Such a mean may rise or fall merely because it is of other traps than the one beside it.
        is_of_fewer = figure.status == WHOLE and figure.traps < ever_whole
        return made._replace(style="part") if is_of_fewer else made

    cells = [cell(figure, steps) for figure in (*group.weeks, latest)]
    changed = _change(change := group.change)
    if change and change.traps != latest.traps:
        changed = changed._replace(note=share(change.traps))
    return [*cells, changed, cell(group.unnamed, ())]


def in_words(figure: Figure, traps: int = 0) -> str:
    """Write a figure, or a mean of some of so many traps, where no outline can qualify it."""
    number, status = _number(figure.number or 0), figure.status
    if status == UNFINISHED:
        words = f"{number} so far this week"
    elif status == WHOLE:
        words = f"about {number}" if figure.traps and figure.cards else number
    elif status == CATCH_UP:
        words = f"about {number}" if figure.traps else f"{number} {_exposure(figure)}"
    else:
        words = f"at least {number} {_exposure(figure) if status == PARTIAL else ''}".strip()
    if end := _end(figure):
        words += f", {end}" if _is_mixed(figure) else f"{' in the week' * (status == WHOLE)} {end}"
    return words + (f" ({figure.traps} of {traps} traps)" if figure.traps < traps else "")


# What the table's templates call.
_CELLS = (trap_cells, mean_cells, in_words, title_of)
_DATES = (short_date, long_date, latest_days, weeks_ago, beside)
HELPERS = {one.__name__: one for one in (*_CELLS, *_DATES)}


def _cell(figure: Figure, steps: Sequence[int], note: str) -> Cell:
    number, status = figure.number, figure.status
    if status == NO_DATA:
        return Cell("", "no data", "none")
    if status == UNCOUNTED:
        return Cell("", "not counted", "none")
    note = f"{note}\n{_end(figure)}".strip()
    if status == UNFINISHED:
        return Cell(_number(number) if number else "none", note, "open")
    if number is None:
        return Cell("?", note, "part")
    if status == WHOLE:
        sign = "≈" if figure.cards else ""
        return Cell(sign + _number(number), note, f"shade{bisect_right(steps, number)}")
    # A mean scales what landed over a longer time down to a week.
    sign = "≥" if status != CATCH_UP else "≈" if figure.traps else ""
    return Cell(sign + _number(number), note, "part")


def _is_mixed(figure: Figure) -> bool:
    return 0 < figure.cards < figure.traps


def _end(figure: Figure) -> str:
    """Say when a figure ends, if a plain card gives it other days than those of its column."""
    if not figure.read_on:
        return ""
    return f"{'some ' if _is_mixed(figure) else ''}to {short_date(figure.read_on)}"


def _exposure(figure: Figure) -> str:
    if figure.status == INCOMPLETE:
        return "gaps"
    if figure.status == WHOLE or not figure.days:
        return ""
    hours = max(1, round(24 * figure.days))
    return f"in {hours} h" if hours < 24 else f"in {figure.days:.0f} d"


def _change(change: Change | None) -> Cell:
    if change is None:
        return Cell("", "unknown", "unknown")
    size = _number(abs(change.difference))
    text = "same" if not change.difference else f"{'+' if change.difference > 0 else '−'}{size}"  # noqa: RUF001
    return Cell(text, f"from {_number(change.before)}", "")


def _number(number: float) -> str:
    """Write a count, or a mean. A small mean keeps a decimal, and is never rounded to zero."""
    if number >= 10 or number == int(number):
        return f"{number:.0f}"
    return f"{max(number, 0.1):.1f}"
