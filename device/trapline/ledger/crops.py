"""A picture of each catch, for a person to name and a model to learn from."""

from sqlite_utils import Database

from trapline.arrays import Pixels
from trapline.store.crops import save_crop
from trapline.tracking.card import CardUpdate, TrackedCard
from trapline.vision.teaching.features import is_whole, picture_of


def keep_crops(
    db: Database,
    card: TrackedCard,
    update: CardUpdate,
    pixels: Pixels,
    mm_per_px: float | None = None,
) -> None:
    """Save a crop of each catch that is new or was seen more clearly."""
    if rows := [*update.added, *(row for row, _ in update.revisions)]:
        for row, box in zip(rows, card.photo_boxes()[rows], strict=True):
            is_cut = not is_whole(box[None], pixels)[0]
            save_crop(db, card.ids[row], picture_of(pixels, box), mm_per_px, is_cut)
