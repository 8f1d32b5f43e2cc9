"""A picture of each catch, for a person to name and a model to learn from."""

import numpy as np
from sqlite_utils import Database

from trapline.arrays import Pixels
from trapline.ledger.card import Card, News
from trapline.vision import likeness
from trapline.vision.boxes import lengths
from trapline.vision.crop import crop
from trapline.vision.photo import encode_jpeg

# A picture's side over its box's longer side. Training needs room to turn and shift it.
MARGIN = 2.0
MAX_SIDE_PX = 256
_TRAITS_MARGIN = 1.3
_SHED_AT_ONCE = 200


def keep_crops(db: Database, card: Card, news: News, pixels: Pixels) -> None:
    """Of what is added or was seen more clearly, and of what an earlier release did not picture."""
    query = "SELECT id FROM catches WHERE card_id = ? AND NOT pictured"
    lacking = {catch_id for (catch_id,) in db.execute(query, [card.id])}
    rows = [row for row in (*news.added, *news.in_view) if card.ids[row] in lacking]
    rows += [row for row, _ in news.revisions]
    if not rows:
        return
    boxes = card.photo_boxes()[rows]
    sides = np.maximum(lengths(boxes), 1)
    small = np.stack([crop(pixels, box, likeness.SIDE_PX, _TRAITS_MARGIN) for box in boxes])
    traits = likeness.traits_of(small, sides / max(pixels.shape))
    for row, box, side, looks in zip(rows, boxes, sides, traits, strict=True):
        picture = crop(pixels, box, min(round(MARGIN * side), MAX_SIDE_PX), MARGIN)
        values = [card.ids[row], looks.tobytes(), encode_jpeg(picture)]
        db.execute("INSERT OR REPLACE INTO crops VALUES (?, ?, ?)", values)
        db.execute("UPDATE catches SET pictured = 1 WHERE id = ?", values[:1])


def shed_crops(db: Database, also_abstentions: bool) -> bool:
    """Drop the oldest few, but never one that a person has named."""
    gone = db.execute(
        "DELETE FROM crops WHERE rowid IN ("
        "SELECT crops.rowid FROM crops CROSS JOIN catches ON id = catch_id "
        "WHERE (label IS NOT NULL OR ?) AND id NOT IN (SELECT catch_id FROM corrections) "
        "ORDER BY crops.rowid LIMIT ?)",
        [also_abstentions, _SHED_AT_ONCE],
    )
    return gone.rowcount > 0
