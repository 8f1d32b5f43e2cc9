"""Keep users' text as text in terminals and spreadsheets."""

import csv
import os
import re
import sys
from collections.abc import Iterable, Sequence
from typing import TextIO

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")
# In many countries a spreadsheet also begins a cell after a semicolon.
_FORMULA = re.compile(r"(?:^|(?<=;))(?=\s*[=+\-@])")
Cell = str | float | None


def printable(path: str | os.PathLike[str]) -> str:
    """Return a file's name as valid Unicode, even if it was written in another encoding."""
    return os.fsencode(path).decode(errors="backslashreplace")


def one_line(text: str) -> str:
    """Escape the control characters that a terminal would obey."""
    return _CONTROL.sub(lambda found: repr(found[0])[1:-1], text)


def print_csv_row(cells: Iterable[Cell]) -> None:
    write_csv(sys.stdout, [cells])


def write_csv(file: TextIO, rows: Iterable[Iterable[Cell]]) -> None:
    """Write rows as CSV. None is an empty cell, and what would run as a formula gets a `'`."""
    csv.writer(file, lineterminator="\n").writerows(map(_inert, row) for row in rows)


def _inert(cell: Cell) -> Cell:
    # Nearly every cell is plain, and searching them all would be half of an export's time.
    if not isinstance(cell, str) or (cell[:1].isalnum() and ";" not in cell and cell.isprintable()):
        return cell
    return one_line(_FORMULA.sub("'", cell))


def species_columns(labels: Iterable[str], fixed: Iterable[str]) -> list[str]:
    """Name a column for each label. One whose name is taken gets " (species)" after it."""
    labels = list(labels)
    # Databases and Excel's tables ignore capitals in the names of columns.
    reserved = {name.casefold() for name in fixed}
    own = set(map(_inert, labels))
    taken: set[Cell] = set()
    names = []
    for label in labels:
        name = label
        while name.casefold() in reserved or _inert(name) in (taken if name == label else own):
            name += " (species)"
        own.add(_inert(name))
        taken.add(_inert(name))
        names.append(name)
    return names


def is_formula(text: str) -> bool:
    return bool(_FORMULA.search(text))


def print_table(header: Sequence[str], rows: Sequence[Sequence[Cell]]) -> None:
    """Print an aligned table. None is shown as a dash, so that it cannot be read as zero."""
    from tabulate import tabulate

    numeric = [all(not isinstance(row[i], str) for row in rows) for i in range(len(header))]
    table = tabulate(
        [[one_line(cell) if isinstance(cell, str) else cell for cell in row] for row in rows],
        [one_line(name) for name in header],
        missingval="-",
        disable_numparse=True,
        colalign=["right" if number else "left" for number in numeric] if rows else None,
    )
    print(table)
