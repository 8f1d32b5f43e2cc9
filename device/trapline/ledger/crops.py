"""A picture of each catch, for a person to name and a model to learn from."""

from sqlite_utils import Database

from trapline.store.crops import save_crop
from trapline.tracking.arrivals import CLEARER
from trapline.tracking.card import CardUpdate, TrackedCard
from trapline.tracking.scanner import Sightings
from trapline.vision.photo import Photo
from trapline.vision.pose import move_boxes
from trapline.vision.teaching.features import is_whole, picture_of


def choose_crops(
    card: TrackedCard, update: CardUpdate, photo: Photo, sightings: Sightings
) -> tuple[list[int], Photo]:
    """Return the catches whose crops are to be cut, and the photo to cut them from.

    A catch is cut when it is new or was seen more clearly. If the photo was reduced, it is cut
    again at full size in the next full scan, so that no ordinary frame is decoded twice.
    """
    rows = [*update.added.tolist(), *(row for row, _ in update.revisions)]
    if photo.shrink > 1 and not sightings.full_scan:
        card.coarse_crops = list(dict.fromkeys(card.coarse_crops + [card.ids[one] for one in rows]))
        return rows, photo
    if card.coarse_crops:
        rows = list(dict.fromkeys(rows + _to_cut_again(card, sightings)))
        done = {card.ids[row] for row in rows} | card.named_by_person
        waiting = {one for one, is_on in zip(card.ids, card.on_card, strict=True) if is_on} - done
        card.coarse_crops = [one for one in card.coarse_crops if one in waiting]
    return rows, Photo.of(photo.whole(for_crops=True)) if rows else photo


def keep_crops(
    db: Database, card: TrackedCard, rows: list[int], photo: Photo, mm_per_px: float | None
) -> None:
    for row, box in zip(rows, card.to_photo(card.boxes[rows]), strict=True):
        is_cut = not is_whole(box[None], photo)[0]
        save_crop(db, card.ids[row], picture_of(photo, box), mm_per_px, is_cut)


def _to_cut_again(card: TrackedCard, sightings: Sightings) -> list[int]:
    """Return the catches with coarse crops that are in plain sight. A judged picture stays."""
    if CLEARER * card.gain < 1:
        return []
    coarse = set(card.coarse_crops) - card.named_by_person
    is_seen = card.on_card & (sightings.in_place_of(move_boxes(card.boxes, card.pose)) >= 0)
    return [row for row, catch_id in enumerate(card.ids) if catch_id in coarse and is_seen[row]]
