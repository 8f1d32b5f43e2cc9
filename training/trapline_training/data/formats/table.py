"""A CSV of boxes, and the reading of any spreadsheet's rows."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from trapline.files import SUFFIXES
from trapline_training.data.formats.entry import Entry
from trapline_training.data.formats.voc import CORNERS

_SYNONYMS = {"filename": "image", "class": "label"}
_OF_PHOTOS = re.compile("|".join(map(re.escape, ("xmin", *SUFFIXES))).encode(), re.IGNORECASE)


def read(path: Path) -> Iterable[Entry]:
    # Such as a table of sites. Skipping one of boxes would teach its insects as background.
    if not _OF_PHOTOS.search(path.read_bytes().replace(b"\0", b"")):
        return ()
    entries: dict[str, Entry] = {}
    for line, row in rows_of(path, ("image", "label", *CORNERS)):
        entry = entries.setdefault(row["image"], Entry("CSV", (row["image"],)))
        try:
            entry.add_box(row["label"], [float(row[corner]) for corner in CORNERS])
        except ValueError as error:
            entry.faults.append(f"line {line} is not a box: {error}")
    return entries.values()


def rows_of(path: Path, required: Sequence[str]) -> Iterator[tuple[int, dict[str, str]]]:
    """Yield each row's line number, and its cells by the first row's names."""
    with path.open(encoding="utf-8-sig", newline="") as file:
        # Spreadsheets in much of Europe part their columns with semicolons.
        delimiter = max(",;\t", key=file.read(200).lstrip().partition("\n")[0].count)
        file.seek(0)
        rows = csv.reader(file, delimiter=delimiter, skipinitialspace=True)
        filled = (cells for row in rows if any(cells := [cell.strip() for cell in row]))
        header = [name.lower() for name in next(filled, [])]
        header = [
            name if _SYNONYMS.get(name) in header else _SYNONYMS.get(name, name) for name in header
        ]
        if not set(required) <= set(header):
            raise ValueError(f"the first row must name the columns {','.join(required)}")
        for cells in filled:
            if any(cells[len(header) :]):
                raise ValueError(f"line {rows.line_num} has more cells than the first row")
            yield rows.line_num, dict(zip(header, cells + [""] * len(header), strict=False))
