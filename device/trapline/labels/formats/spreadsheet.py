"""Read the rows of a table as spreadsheets save it."""

import csv
import io
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

from trapline.labels.formats.values import read_text
from trapline.labels.photos import DataError, tidy

_DELIMITERS = ",;\t|"
Row = tuple[int, dict[str, str]]


def _refuse(fault: str) -> None:
    raise DataError(fault)


def rows_of(
    path: Path,
    required: Sequence[str],
    synonyms: Mapping[str, str] | None = None,
    report: Callable[[str], None] = _refuse,
) -> Iterator[Row]:
    """Yield each row's line number, and its cells by their columns' names, in lower case.

    A row that does not fit the columns is left out, and `report` is told why.
    """
    text = read_text(path)
    first, delimiter, header = _find_header(text, required, synonyms or {})
    heading: list[str] = []
    for line, cells in _filled_rows(text, delimiter):
        if line < first:
            # A title or Excel's `sep=;` may stand there, but sorting also moves the header down.
            if sum(map(bool, cells)) >= max(len(required), 2) and not cells[0].startswith("#"):
                report(f"line {line} is above the columns' names; move or remove it")
        elif line == first:
            heading = cells
        elif len(cells) > len(header):
            report(
                f"line {line} has more cells than there are named columns"
                + ("; with decimal commas, part the columns by semicolons" * (delimiter == ","))
            )
        # Tables that were joined repeat their header.
        elif cells != heading:
            yield line, dict(zip(header, cells + [""] * len(header), strict=False))


def _find_header(
    text: str, required: Sequence[str], synonyms: Mapping[str, str]
) -> tuple[int, str, list[str]]:
    """Return the line, delimiter and names of the first row that has the required columns."""
    closest: set[str] = set()
    for number, line in enumerate(text.split("\n"), 1):
        # Spreadsheets in much of Europe part their columns with semicolons.
        delimiter = max(_DELIMITERS, key=line.count)
        names = [tidy(cell).strip('"# ').lower() for cell in line.split(delimiter)]
        if set(required) <= set(found := _renamed(names, required, synonyms)):
            cells = next(_filled_rows(line, delimiter))[1]
            header = _renamed([tidy(one).lstrip("# ").lower() for one in cells], required, synonyms)
            if twice := [name for name in header if name and header.count(name) > 1]:
                raise DataError(f"line {number} names the column {twice[0]!r} twice")
            if set(required) <= set(header):
                return number, delimiter, header
        closest = max(closest, set(found) & set(required), key=len)
    missing = ", ".join(name for name in required if name not in closest)
    raise DataError(f"the first row must name the columns {','.join(required)}; it lacks {missing}")


def _renamed(names: list[str], required: Sequence[str], synonyms: Mapping[str, str]) -> list[str]:
    """Give each required column that is absent to the first name that means the same."""
    renamed = list(names)
    for column, name in enumerate(names):
        plain = re.sub(r"[ _-]", "", name)
        if (meant := synonyms.get(plain, plain)) in required and meant not in renamed:
            renamed[column] = meant
    return renamed


def _filled_rows(text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """Yield each row's first line and its cells, without the empty ones at its end."""
    rows = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True)
    line = 1
    try:
        for row in rows:
            cells = [cell.strip() for cell in row]
            while cells and not cells[-1]:
                cells.pop()
            if cells:
                yield line, cells
            line = rows.line_num + 1
    except csv.Error:
        raise DataError(f"line {line} has a quotation mark that does not end its cell") from None
