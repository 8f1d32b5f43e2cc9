"""LabelMe: a JSON file a photo."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic import Field

from trapline.labels.formats.entry import Entry
from trapline.labels.formats.shapes import ellipse, not_a_box, size_of
from trapline.labels.formats.values import Real, Record, parse, record_name
from trapline.labels.photos import DataError

# The points of a turned box are its corners as they lie, and those of a mask are its box.
_BOUNDED = ("polygon", "rectangle", "oriented_rectangle", "rotation", "mask", "line", "linestrip")
_ATTRIBUTES = ("group_id", "description", "difficult")


class _Document(Record):
    shapes: list[Any]
    imagePath: str = ""
    flags: dict[str, Any] = Field(default_factory=dict)


class _Shape(Record):
    label: str = ""
    points: list[tuple[Real, Real]]
    shape_type: str = "polygon"
    flags: dict[str, Any] = Field(default_factory=dict)
    attributes: dict[str, Any] = Field(default_factory=dict)


def read(path: Path, fields: dict[str, Any]) -> Iterator[Entry]:
    document = parse(_Document, fields)
    size = size_of(fields.get("imageWidth"), fields.get("imageHeight"))
    entry = Entry("LabelMe", (str(path), document.imagePath or str(path)), size, own_file=True)
    entry.tags += [flag for flag, is_on in document.flags.items() if is_on]
    for number, shape in enumerate(document.shapes, 1):
        with entry.shape(record_name("shape", number, shape)):
            _add(entry, parse(_Shape, shape))
    yield entry


def _add(entry: Entry, shape: _Shape) -> None:
    said = {name: shape.others.get(name) for name in _ATTRIBUTES} | shape.flags | shape.attributes
    label, points, kind = shape.label, shape.points, shape.shape_type.strip().lower()
    if kind in _BOUNDED:
        entry.add(label, points, said, outline=kind == "polygon")
    elif kind != "circle":
        raise not_a_box(label, "a point" if kind == "point" else kind)
    elif len(points) == 2:
        entry.add(label, ellipse(points[0], math.dist(*points)), said)
    else:
        raise DataError(f"the {label} circle needs two points: its centre and one on its rim")
