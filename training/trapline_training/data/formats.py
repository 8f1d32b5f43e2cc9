"""Parse label files: Pascal VOC, COCO, and a CSV of boxes."""

import csv
import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from typing import Any
from xml.etree import ElementTree

import numpy as np

from trapline_training.data.labels import DataError, Mark

_CORNERS = ("xmin", "ymin", "xmax", "ymax")
_COLUMNS = ("image", "label", *_CORNERS)


@dataclass(frozen=True)
class Entry:
    """What one label file says of one photo, in that file's own coordinates."""

    stem: str
    # The width and height that the labelling tool saw, where the format records them.
    size: tuple[int, int] | None
    marks: list[Mark]


def read_label_file(path: Path) -> list[Entry]:
    """Return nothing for a file that is not in a known format."""
    parser = _PARSERS.get(path.suffix.lower())
    try:
        return list(parser(path)) if parser else []
    except KeyError as error:
        raise DataError(f"{path}: {error} is missing") from error
    except UnicodeDecodeError as error:
        raise DataError(f"{path} is not UTF-8 text; save it as UTF-8") from error
    except (ValueError, TypeError, AttributeError, ElementTree.ParseError, csv.Error) as error:
        raise DataError(f"{path}: {error}") from error


def _mark(label: str | None, corners: list[Any], outline: Any = None) -> Mark:
    box = np.array([float(corner) for corner in corners], np.float32)
    if not (label and label.strip()):
        raise ValueError(f"the box {corners} has no label")
    if not (np.isfinite(box).all() and (box[2:] > box[:2]).all()):
        raise ValueError(f"the {label} box {corners} has no area")
    return Mark(label.strip(), box, outline)


def _size(width: Any, height: Any) -> tuple[int, int] | None:
    size = int(float(width or 0)), int(float(height or 0))
    return size if all(size) else None


def _stem(name: str) -> str:
    # This kind of path splits at both kinds of slash.
    return PureWindowsPath(name.strip()).stem


def _voc(path: Path) -> Iterator[Entry]:
    root = ElementTree.parse(path).getroot()
    if root.tag != "annotation":
        return
    marks = [
        _mark(thing.findtext("name", ""), [thing.findtext(f"bndbox/{c}", "") for c in _CORNERS])
        for thing in root.findall("object")
    ]
    # <filename> is often stale or a placeholder.
    yield Entry(path.stem, _size(root.findtext("size/width"), root.findtext("size/height")), marks)


def _coco(path: Path) -> Iterator[Entry]:
    document = json.loads(path.read_bytes())
    if not isinstance(document, dict) or not {"images", "annotations"} <= document.keys():
        return
    names = {category["id"]: category["name"] for category in document["categories"]}
    entries = {
        image["id"]: Entry(_stem(image["file_name"]), _size(image["width"], image["height"]), [])
        for image in document["images"]
    }
    for thing in document["annotations"]:
        x, y, width, height = map(float, thing["bbox"])
        polygons = thing.get("segmentation")
        outline = None
        if polygons and isinstance(polygons, list):
            outline = np.concatenate(polygons).astype(np.float32).reshape(-1, 2)
        mark = _mark(names[thing["category_id"]], [x, y, x + width, y + height], outline)
        entries[thing["image_id"]].marks.append(mark)
    yield from entries.values()


def _csv(path: Path) -> Iterator[Entry]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        # Spreadsheets in much of Europe part their columns with semicolons.
        delimiter = max(",;\t", key=file.read(200).count)
        file.seek(0)
        rows = csv.reader(file, delimiter=delimiter)
        header = [name.strip().lower() for name in next(filter(any, rows), [])]
        # Skipping a table of boxes would teach its insects as background, so none is skipped.
        if not set(_COLUMNS) <= set(header):
            raise ValueError(f"the first row must name the columns {','.join(_COLUMNS)}")
        for values in rows:
            if not "".join(values).strip():
                continue
            try:
                image, label, *corners = (values[header.index(name)] for name in _COLUMNS)
                yield Entry(_stem(image), None, [_mark(label, corners)])
            except (ValueError, IndexError) as error:
                raise ValueError(f"line {rows.line_num} is not a box: {error}") from error


_PARSERS: dict[str, Callable[[Path], Iterator[Entry]]] = {
    ".xml": _voc,
    ".json": _coco,
    ".csv": _csv,
}
