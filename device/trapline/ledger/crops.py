"""A picture of each catch, for a person to name and a model to learn from."""

import numpy as np
from sqlite_utils import Database

from trapline.arrays import Boxes, Pixels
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


def keep_crops(
    db: Database,
    card: TrackedCard,
    update: CardUpdate,
    pixels: Pixels,
    mm_per_px: float | None = None,
) -> None:
    """Save a crop of each catch that is new or was seen more clearly."""
    rows = [*update.added, *(row for row, _ in update.revisions)]
    for row, box in zip(rows, card.photo_boxes()[rows] if rows else (), strict=True):
        share = max(float(lengths(box)), 1) / max(pixels.shape)
        keep_picture(db, card.ids[row], picture_of(pixels, box), share, mm_per_px)


def picture_of(pixels: Pixels, box: Boxes) -> Pixels:
    side = max(float(lengths(box)), 1)
    return crop(pixels, box, min(round(MARGIN * side), MAX_SIDE_PX), MARGIN)


def keep_picture(
    db: Database, catch_id: str, picture: Pixels, share: float, mm_per_px: float | None
) -> None:
    """Save a catch's picture. `share` is its length over the photo's."""
    whole = np.array([0, 0, len(picture), len(picture)])
    small = crop(picture, whole, likeness.SIDE_PX, _TRAITS_MARGIN / MARGIN)
    traits = likeness.traits_of(small[None], np.array([share]))
    save_crop(db, catch_id, traits.tobytes(), encode_jpeg(picture), mm_per_px)
