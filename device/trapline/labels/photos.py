"""What a labelled set holds, whatever format it came in."""

import hashlib
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum
from pathlib import Path

import numpy as np

from trapline.arrays import Boxes, Floats, Indices, Pixels
from trapline.errors import PhotoError, TraplineError
from trapline.vision.boxes import centres, contains, iou, match
from trapline.vision.photo import read_photo

# The label of a region that holds many insects, which are not marked one by one.
CROWD = "(crowd)"
_INVISIBLE = re.compile("[\0\u200b\ufeff]")


class DataError(TraplineError):
    """A labelled set cannot be read, or cannot train a model."""


def tidy(text: str) -> str:
    """One spelling for text that looks the same."""
    return " ".join(_INVISIBLE.sub("", unicodedata.normalize("NFC", text)).split())


@dataclass(frozen=True, eq=False)
class Mark:
    """One labelled thing, in pixels of the upright photo."""

    label: str
    box: Boxes
    outline: Floats | None = None
    # The line or record of its label file.
    place: str = ""


def boxes_of(marks: Sequence[Mark]) -> Boxes:
    return np.array([mark.box for mark in marks], np.float32).reshape(-1, 4)


def match_by_centre(found: Boxes, labelled: Boxes, allowed: Indices | bool = True) -> Indices:
    """Pair each found box with a labelled box that holds its centre, or with -1."""
    inside = contains(labelled[None], centres(found)[:, None])
    return match((inside & allowed) * (iou(found[:, None], labelled[None]) + 1e-6))


class Shot(Enum):
    CARD = "a card with a label file"
    BARE_CARD = "a card that is known to hold no insect"
    CROP = "one insect, cut from a card"
    PICTURE = "one insect, on any background"


@dataclass(frozen=True, eq=False)
class LabelledPhoto:
    path: Path
    marks: tuple[Mark, ...]
    # The folder that it was read from.
    dataset: Path
    shot: Shot = Shot.CARD
    # train, val or test, where a folder-per-class set says so.
    part: str | None = None

    @property
    def is_card(self) -> bool:
        return self.shot in (Shot.CARD, Shot.BARE_CARD)

    @property
    def group(self) -> str:
        """The card or camera: the file's name up to its first dot."""
        first, _, rest = self.path.name.partition(".")
        # Each class folder may have its own 001.jpg, which Roboflow calls 001_jpg.rf.HASH.jpg.
        if not self.is_card and rest.startswith("rf."):
            return f"{self.marks[0].label}/{first}"
        if not self.is_card and ("." not in rest or first == self.marks[0].label):
            return str(self.path)
        return first

    @property
    def fingerprint(self) -> str:
        """Enough to know the file again, and nothing of its name or content."""
        return hashlib.sha256(self.path.read_bytes()).hexdigest()[:12]

    def read(self) -> Pixels:
        try:
            return read_photo(self.path)
        except PhotoError as error:
            raise DataError(f"{self.path}: {error}") from error
