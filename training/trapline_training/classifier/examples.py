"""Labelled insects, cropped as the trap would crop them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from trapline.arrays import Indices, Pixels
from trapline.labels.photos import LabelledPhoto, Mark
from trapline.vision.boxes import bounds
from trapline.vision.crop import crop
from trapline_training.cores import for_each_photo
from trapline_training.data.cutout import cut_out
from trapline_training.data.labels import Kind, Vocabulary

# The target of whatever the gate should refuse.
OUTLIER = -1


@dataclass(frozen=True)
class Examples:
    crops: Pixels
    # Each crop's place among the species, or OUTLIER.
    targets: Indices
    sources: list[tuple[LabelledPhoto, Mark]]

    def __len__(self) -> int:
        return len(self.targets)

    def take(self, rows: Indices) -> "Examples":
        rows = np.arange(len(self))[rows]
        return Examples(self.crops[rows], self.targets[rows], [self.sources[row] for row in rows])

    @property
    def known(self) -> "Examples":
        return self.take(self.targets != OUTLIER)


def cut_examples(
    photos: Sequence[LabelledPhoto], vocabulary: Vocabulary, side_px: int, margin: float
) -> Examples:
    """What is unsure is left out."""
    outputs = {label: index for index, label in enumerate(vocabulary.labels)}
    sources = [(photo, mark) for photo in photos for mark in _judged(photo, vocabulary)]
    cut = partial(_cut, vocabulary=vocabulary, side_px=side_px, margin=margin)
    marked = list(dict.fromkeys(photo for photo, _ in sources))
    crops = [one for some in for_each_photo(cut, marked, "cropping") for one in some]
    targets = [outputs.get(vocabulary.name(mark.label) or "", OUTLIER) for _, mark in sources]
    return Examples(
        np.array(crops, np.uint8).reshape(-1, side_px, side_px, 3), np.array(targets, int), sources
    )


def _judged(photo: LabelledPhoto, vocabulary: Vocabulary) -> list[Mark]:
    return vocabulary.select(photo.marks, Kind.KNOWN, Kind.STRANGER, Kind.DEBRIS)


def _cut(photo: LabelledPhoto, vocabulary: Vocabulary, side_px: int, margin: float) -> list[Pixels]:
    pixels = photo.read()
    # The detector's boxes are tighter than most people's.
    boxes = (
        bounds(cut_out(pixels, mark)[1]) if photo.is_card else mark.box
        for mark in _judged(photo, vocabulary)
    )
    return [crop(pixels, box, side_px, margin) for box in boxes]
