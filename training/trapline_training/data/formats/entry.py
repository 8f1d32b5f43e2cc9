"""What every label format is converted to."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from trapline.arrays import Floats
from trapline.vision.boxes import bounds
from trapline_training.data.labels import Mark, tidy

_RIM = np.column_stack([f(np.linspace(0, 2 * np.pi, 32, endpoint=False)) for f in (np.cos, np.sin)])


@dataclass
class Entry:
    """What one label file says of one photo, in that file's own coordinates."""

    format: str
    # Paths that the photo may once have had, the likeliest first.
    names: tuple[str, ...]
    # The width and height that the labelling tool saw, where the format records them.
    size: tuple[int, int] | None = None
    # Whether coordinates are shares of the width and height.
    relative: bool = False
    # Whether the format has a file for each photo.
    own_file: bool = False
    marks: list[Mark] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def add(self, label: str | None, points: Any, outline: bool = False) -> None:
        """Add the box around some x, y pairs. A wrong shape is a fault of its own."""
        try:
            self.marks.append(_mark(tidy(label or ""), points, outline))
        except ValueError as error:
            self.faults.append(str(error))

    def add_box(self, label: str | None, corners: Sequence[float]) -> None:
        """Add xmin, ymin, xmax, ymax in pixels."""
        width, height = corners[2] - corners[0], corners[3] - corners[1]
        if min(width, height) < 0 or 0 < max(width, height) < 1:
            self.faults.append(f"the {label} box {corners} is not xmin, ymin, xmax, ymax in pixels")
        else:
            self.add(label, corners)


def _mark(label: str, points: Any, outline: bool) -> Mark:
    corners = np.array(points, np.float32).reshape(-1, 2)
    if not len(corners):
        raise ValueError(f"a {label} shape has no points")
    box = bounds(corners)
    if not label:
        raise ValueError(f"the box {box.tolist()} has no label")
    if not (np.isfinite(box).all() and (box[2:] > box[:2]).all()):
        raise ValueError(f"the {label} box {box.tolist()} has no area")
    return Mark(label, box, corners if outline and len(corners) > 2 else None)


def size_of(width: Any, height: Any) -> tuple[int, int] | None:
    size = int(float(width or 0)), int(float(height or 0))
    return size if all(size) else None


def rectangle(left: float, top: float, right: float, bottom: float) -> Floats:
    return np.array([[left, top], [right, top], [right, bottom], [left, bottom]])


def ellipse(centre: Any, radii: Any) -> Floats:
    return np.asarray(centre) + _RIM * radii


def rotated(points: Floats, degrees: float, pivot: Any = None) -> Floats:
    """Clockwise on the screen, about the pivot or else the middle."""
    pivot = points.mean(axis=0) if pivot is None else pivot
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    return (points - pivot) @ np.array([[cos, sin], [-sin, cos]]) + pivot
