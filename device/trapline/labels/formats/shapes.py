"""The shapes and sizes that several label formats share."""

import re
from typing import Any

import numpy as np

from trapline.arrays import Floats
from trapline.labels.formats.values import Real, Record, parse
from trapline.labels.photos import DataError

_RIM = np.column_stack([f(np.linspace(0, 2 * np.pi, 32, endpoint=False)) for f in (np.cos, np.sin)])


class Corners(Record):
    xmin: Real
    ymin: Real
    xmax: Real
    ymax: Real

    def points(self) -> Floats:
        return ordered(self.xmin, self.ymin, self.xmax, self.ymax)


class _Size(Record):
    width: Real = 0
    height: Real = 0


class _Rotation(Record):
    rotation: Real = 0


class Points(Record):
    points: list[Real]


def not_a_box(label: str, kind: str) -> DataError:
    return DataError(f"{label or 'a shape'} is drawn as {kind}; draw a box or a polygon")


def size_of(width: Any, height: Any) -> tuple[int, int] | None:
    given = parse(_Size, {"width": width, "height": height})
    size = int(given.width), int(given.height)
    return size if all(size) else None


def take_rotation(said: dict[str, Any]) -> float:
    """Take CVAT's `rotation`, in degrees, out of a box's attributes."""
    # In words, such as "dorsal", an angle is an attribute like any other.
    if re.fullmatch(r"[-+\d.,]*[1-9][\d.,]*", angle := str(said.get("angle"))):
        raise DataError(
            f"the box has the angle {angle}, whose unit and direction are unknown; give it as "
            "`rotation`, in degrees clockwise about the middle"
        )
    return parse(_Rotation, {"rotation": said.pop("rotation", 0)}).rotation


def rectangle(left: float, top: float, right: float, bottom: float) -> Floats:
    return np.array([[left, top], [right, top], [right, bottom], [left, bottom]])


def ordered(*corners: float) -> Floats:
    """Return the rectangle of named corners. Reversed ones are a slip, such as a size for one."""
    if corners[2] < corners[0] or corners[3] < corners[1]:
        raise DataError(f"the box {list(corners)} is not xmin, ymin, xmax, ymax in pixels")
    return rectangle(*corners)


def ellipse(centre: Any, radii: Any) -> Floats:
    return np.asarray(centre) + _RIM * radii


def rotated(points: Floats, degrees: float, pivot: Any = None) -> Floats:
    """Turn points clockwise on the screen, about the pivot or else their middle."""
    pivot = points.mean(axis=0) if pivot is None else pivot
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    return (points - pivot) @ np.array([[cos, sin], [-sin, cos]]) + pivot
