"""Labelled insects, cropped as the trap would crop them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from tqdm import tqdm

from trapline.arrays import Indices, Pixels
from trapline.labels.photos import LabelledPhoto, Mark
from trapline.vision.boxes import bounds
from trapline.vision.crop import crop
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
    crops, sources = [], []
    for photo in tqdm(photos, desc="cropping", unit="photo", leave=False, disable=None):
        if marks := vocabulary.select(photo.marks, Kind.KNOWN, Kind.STRANGER, Kind.DEBRIS):
            pixels = photo.read()
            for mark in marks:
                # The detector's boxes are tighter than most people's.
                box = bounds(cut_out(pixels, mark)[1]) if photo.is_card else mark.box
                crops.append(crop(pixels, box, side_px, margin))
                sources.append((photo, mark))
    targets = [outputs.get(vocabulary.name(mark.label) or "", OUTLIER) for _, mark in sources]
    return Examples(
        np.array(crops, np.uint8).reshape(-1, side_px, side_px, 3), np.array(targets, int), sources
    )
