"""What every label format is converted to."""

from collections.abc import Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from trapline.labels.formats.shapes import rectangle
from trapline.labels.formats.values import noting, refuse_error_value
from trapline.labels.photos import CROWD, DataError, Mark, tidy
from trapline.vision.boxes import bounds

# Labels that say only that something is there, so that an attribute may say what it is.
_VAGUE = ("", "insect", "bug", "pest", "object")
_NO_NAMES = ("unknown", "unidentified", "other", "na", "n/a", "?", "-")
_NAMING = ("species", "taxon", "taxonomy", "class", "label")
_CROWDS = ("iscrowd", "is_crowd", "isgroupof", "ignore")
_UNSET = ("", "0", "0.0", "false", "none", "[]", "{}", "unspecified", "__undefined__")
_MAX_COORDINATE = 1e9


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
    # The line or record that names the photo, in a file of many.
    place: str = ""
    # False for a photo that the file lists, but that nobody has labelled.
    is_labelled: bool = True
    marks: list[Mark] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    # What is said of the whole photo, and the shapes' attributes that have no use.
    tags: list[str] = field(default_factory=list)
    unused: list[tuple[str, str]] = field(default_factory=list)
    _shape_place: str = ""

    def shape(self, place: str) -> AbstractContextManager[None]:
        """Read one shape. What is wrong with it is a fault of its own, at this line or record."""
        self._shape_place = place
        return noting(self.faults, place)

    def add(
        self, label: str, points: Any, said: Mapping[str, Any] | None = None, outline: bool = False
    ) -> None:
        """Add the box around some x, y pairs. `said` holds the shape's attributes."""
        label = self._meaning(tidy(label), said or {})
        refuse_error_value(label)
        values = np.ravel(points).clip(-_MAX_COORDINATE, _MAX_COORDINATE).astype(np.float32)
        if not len(values) or len(values) % 2:
            raise DataError(f"the {label} shape has {len(values)} numbers, and needs x, y pairs")
        box = bounds(corners := values.reshape(-1, 2))
        shown = [round(side, 3) for side in box.tolist()]
        if not label:
            raise DataError(f"the box {shown} has no label")
        if not (box[2:] > box[:2]).all():
            raise DataError(f"the {label} box {shown} has no area")
        if not self.relative and (box[2:] - box[:2]).max() < 1:
            raise DataError(f"the {label} box {shown} is smaller than a pixel; give it in pixels")
        rim = corners if outline and len(corners) > 2 else None
        if label == CROWD and rim is None:
            # Without an outline, training would shrink the region to one insect in it.
            rim = rectangle(*box)
        self.marks.append(Mark(label, box, rim, self._shape_place))

    def _meaning(self, label: str, said: Mapping[str, Any]) -> str:
        """Return the label as its attributes change it, and keep the others to be reported."""
        is_crowd = False
        for name, given in said.items():
            if not is_set(value := tidy(str(given))):
                continue
            if name.lower() in _CROWDS:
                is_crowd = True
            elif name.lower() in _NAMING and says_more(value, label):
                label = value
            else:
                self.unused.append((name, value))
        if is_crowd:
            self.notes.append(
                f"{self._shape_place}: the {label} region is marked as a crowd or to be ignored, "
                "so it is neither an insect nor background"
            )
        return CROWD if is_crowd else label


def says_more(value: str, label: str) -> bool:
    """Tell whether a chosen value names a shape better than its label does."""
    return not label or (label.lower() in _VAGUE and value.lower() not in _NO_NAMES)


def is_set(value: Any) -> bool:
    """Tell an attribute's value from what tools write where none was chosen."""
    return str(value).strip().lower() not in _UNSET
