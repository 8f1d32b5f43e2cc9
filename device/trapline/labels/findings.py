"""What reading a labelled folder has found."""

import collections
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from trapline.labels.photos import LabelledPhoto


class Finding(NamedTuple):
    file: Path
    text: str


@dataclass
class LabelledSet:
    folder: Path
    photos: list[LabelledPhoto] = field(default_factory=list)
    formats: set[str] = field(default_factory=set)
    # Of the label files, also where the photo is missing.
    boxes: collections.Counter[str] = field(default_factory=collections.Counter)
    # Training would learn something false or lose labels, so it refuses.
    problems: list[Finding] = field(default_factory=list)
    # Training goes on in spite of these.
    doubts: list[Finding] = field(default_factory=list)
    notes: list[Finding] = field(default_factory=list)
    # Notes on what the files say and training cannot use, which training repeats.
    unused: list[Finding] = field(default_factory=list)
    # The files that say something of whole photos, and those that may be labels in another format.
    tagged: list[Path] = field(default_factory=list)
    unread: list[Path] = field(default_factory=list)
