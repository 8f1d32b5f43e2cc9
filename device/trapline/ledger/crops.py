"""A picture of each catch, for a person to name and a model to learn from."""

import numpy as np
from sqlite_utils import Database

from trapline.arrays import Pixels
from trapline.store.crops import save_crop
from trapline.tracking.card import CardUpdate, TrackedCard
from trapline.vision import likeness
from trapline.vision.boxes import lengths
from trapline.vision.crop import crop
from trapline.vision.photo import encode_jpeg

# A picture's side over its box's longer side. Training needs room to turn and shift it.
MARGIN = 2.0
MAX_SIDE_PX = 256
_TRAITS_MARGIN = 1.3


def keep_crops(db: Database, card: TrackedCard, update: CardUpdate, pixels: Pixels) -> None:
    """Save a crop of each catch that is new or was seen more clearly."""
    rows = [*update.added, *(row for row, _ in update.revisions)]
    if not rows:
        return
    boxes = card.photo_boxes()[rows]
    sides = np.maximum(lengths(boxes), 1)
    small = np.stack([crop(pixels, box, likeness.SIDE_PX, _TRAITS_MARGIN) for box in boxes])
    traits = likeness.traits_of(small, sides / max(pixels.shape))
    for row, box, side, looks in zip(rows, boxes, sides, traits, strict=True):
        picture = crop(pixels, box, min(round(MARGIN * side), MAX_SIDE_PX), MARGIN)
        save_crop(db, card.ids[row], looks.tobytes(), encode_jpeg(picture))
