"""YOLO: a text file a photo, whose class numbers another file names."""

import re
from pathlib import Path

from trapline.labels.formats.class_names import ClassNames
from trapline.labels.formats.entry import Entry
from trapline.labels.formats.values import Real, Record, parse, read_text
from trapline.labels.photos import DataError

_NUMBER = re.compile(r"[-+\u2212]?\.?\d[-+\d.eE]*%?")
# Tools let a box reach a little over the photo's edge.
_LOWEST, _HIGHEST = -0.5, 1.5


class _Row(Record):
    row: list[Real]


def read(path: Path, class_names: ClassNames) -> list[Entry] | None:
    whole = read_text(path)
    lines = enumerate(whole.split("\n"), 1)
    rows = [(number, text) for number, line in lines if (text := line.partition("#")[0].strip())]
    # Such as a README or a list of photos. An empty file says that its photo has no label.
    if whole.strip() and not any(_is_row(line) for _, line in rows):
        return None
    names = class_names.beside(path)
    entry = Entry("YOLO", (str(path),), relative=True, own_file=True)
    if rows and not names:
        entry.notes.append("no classes.txt or data.yaml names its classes, so they are numbers")
    for number, line in rows:
        with entry.shape(f"line {number}"):
            _add(entry, parse(_Row, {"row": _words(line)}).row, names)
    return [entry]


def _is_row(line: str) -> bool:
    """Tell whether a line is meant as a shape, even if it is written wrongly."""
    words = re.findall(r"[^\s,;]+", line)
    others = sum(not _NUMBER.fullmatch(word) for word in words)
    return len(words) >= 3 if not others else others <= 2 and len(words) - others >= 4


def _words(line: str) -> list[str]:
    """Split a row. A comma parts its numbers only if nothing else does, and else is decimal."""
    words = re.split(r",?[\s;]+", line.strip(",;"))
    return words if len(words) > 1 else words[0].split(",")


def _add(entry: Entry, row: list[float], names: dict[int, str]) -> None:
    number, *values = row
    if number < 0 or not number.is_integer():
        raise DataError(f"it begins with {number:g}, where the number of a class is needed")
    if names and number not in names:
        raise DataError(f"class {number:g} is not among the {len(names)} that are named")
    label, said = names.get(int(number), f"{number:g}"), {}
    if len(values) == 5:
        said["score (the sixth number)"] = score = values.pop()
        if not 0 <= score <= 1:
            raise DataError(
                f"its sixth number, {score:g}, is no score from 0 to 1; give a turned box as the "
                "x and y of its four corners"
            )
    if wrong := [value for value in values if not _LOWEST <= value <= _HIGHEST]:
        raise DataError(f"coordinates must be shares of the photo, from 0 to 1, not {wrong[0]:g}")
    if len(values) == 4:
        x, y, width, height = values
        if min(width, height) < 0:
            raise DataError("its width or height is negative")
        entry.add(label, [x - width / 2, y - height / 2, x + width / 2, y + height / 2], said)
    elif len(values) >= 6 and len(values) % 2 == 0:
        # Four corners are a turned box, and no outline.
        entry.add(label, values, outline=len(values) != 8)
    else:
        raise DataError(f"it has {len(values)} coordinates, so it is neither a box nor a polygon")
