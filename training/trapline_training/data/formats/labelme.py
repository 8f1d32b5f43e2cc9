"""LabelMe: a JSON file a photo."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from trapline_training.data.formats.entry import Entry, ellipse, size_of


def read(path: Path, document: dict[str, Any]) -> Iterator[Entry]:
    size = size_of(document.get("imageWidth"), document.get("imageHeight"))
    entry = Entry(
        "LabelMe", (str(path), document.get("imagePath") or str(path)), size, own_file=True
    )
    if any((document.get("flags") or {}).values()):
        entry.notes.append("flags on the whole photo are not used")
    for shape in document["shapes"]:
        label, points, kind = shape["label"], shape["points"], shape.get("shape_type") or "polygon"
        if kind == "circle":
            entry.add(label, ellipse(points[0], math.dist(*points)))
        elif kind in ("point", "points"):
            entry.faults.append(f"{label} is drawn as a point; draw a box or a polygon")
        else:
            entry.add(label, points, outline=kind == "polygon")
    yield entry
