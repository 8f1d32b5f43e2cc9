"""A CSV of boxes."""

import re
from collections.abc import Iterable
from pathlib import Path

from trapline.files import SUFFIXES
from trapline.labels.formats.entry import Entry
from trapline.labels.formats.shapes import Corners, rotated, take_rotation
from trapline.labels.formats.spreadsheet import Row, rows_of
from trapline.labels.formats.values import parse

_CORNERS = tuple(Corners.model_fields)
_SYNONYMS = {
    **dict.fromkeys(("filename", "file", "imagename", "imagepath", "photo"), "image"),
    **dict.fromkeys(("class", "classname", "labelname"), "label"),
}
_OF_PHOTOS = re.compile("|".join(["x[ _-]?min", *map(re.escape, SUFFIXES)]).encode(), re.IGNORECASE)
# Its mark may part thousands or decimals.
_GROUPED = re.compile(r"[1-9]\d?[.,]\d{3}")
_SPACED = re.compile(r"(?<=\d)[\s'\u2019](?=\d{3}\b)")


def read(path: Path, faults: list[str]) -> Iterable[Entry] | None:
    # Such as a table of sites. Skipping one of boxes would teach its insects as background.
    if not _OF_PHOTOS.search(path.read_bytes().replace(b"\0", b"")):
        return None
    rows = list(rows_of(path, ("image", "label", *_CORNERS), _SYNONYMS, faults.append))
    thousands = _thousands_mark(rows, faults)
    entries: dict[str, Entry] = {}
    for line, row in rows:
        if not (name := row.pop("image")):
            faults.append(f"line {line} names no photo")
            continue
        entry = entries.setdefault(name, Entry("CSV", (name,), place=f"line {line}"))
        label, cells = row.pop("label"), {corner: row.pop(corner) for corner in _CORNERS}
        # A row with only a name says that its photo has no label.
        if label or any(cells.values()):
            with entry.shape(f"line {line}"):
                box = parse(Corners, {k: _ungrouped(v, thousands) for k, v in cells.items()})
                entry.size = _take_photo_size(row, box) or entry.size
                row.pop("", None)
                entry.add(label, rotated(box.points(), take_rotation(row)), row)
    return entries.values()


def _thousands_mark(rows: list[Row], faults: list[str]) -> str:
    """Decide for the whole table whether 1,234 or 1.234 is over a thousand."""
    cells = [(line, row[corner]) for line, row in rows for corner in _CORNERS]
    plain = (cell for _, cell in cells if not _GROUPED.fullmatch(cell))
    if decimal := {mark for cell in plain for mark in re.findall(r"[.,](?=\d+$)", cell)}:
        return "".join({".", ","} - decimal)
    # Where every number has three decimals, none is whole.
    if any(cell.isdecimal() for _, cell in cells):
        for line, cell in cells:
            if _GROUPED.fullmatch(cell) and not cell[1].isdecimal():
                faults.append(
                    f"line {line}: {cell} may be over a thousand or under ten; save the table "
                    "without thousands separators, or with fewer decimals"
                )
    return ""


def _ungrouped(cell: str, thousands: str) -> str:
    cell = _SPACED.sub("", cell)
    return re.sub(rf"(?<=\d)[{thousands}](?=\d{{3}}\b)", "", cell) if thousands else cell


def _take_photo_size(row: dict[str, str], box: Corners) -> tuple[int, int] | None:
    """Take out `width` and `height`. They are the photo's in Roboflow's tables, or the box's."""
    sides = [row.pop(name, "") for name in ("width", "height")]
    if not all(side.isdecimal() for side in sides):
        return None
    width, height = map(int, sides)
    is_box = max(abs(box.xmax - box.xmin - width), abs(box.ymax - box.ymin - height)) < 2
    return None if is_box or width < box.xmin or height < box.ymin else (width, height)
