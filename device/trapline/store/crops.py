"""The `crops` table: a picture of each catch."""

from collections.abc import Iterable

from sqlite_utils import Database

from trapline.store.corrections import REVIEWED
from trapline.store.database import column, value
from trapline.store.verdicts import OTHER

_DROPPED_AT_ONCE = 200


def save_crop(
    db: Database, catch_id: str, jpeg: bytes, mm_per_px: float | None = None, is_cut: bool = False
) -> None:
    """Store a catch's picture, with its photo's scale and whether that photo's edge cuts it."""
    # Nothing reads `traits`, but dropping the column would rewrite every stored picture.
    db.execute(
        "INSERT OR REPLACE INTO crops (catch_id, traits, jpeg, mm_per_px) VALUES (?, x'', ?, ?)",
        [catch_id, jpeg, mm_per_px],
    )
    # Replacing the crop has deleted any such row of the old one.
    if is_cut:
        db.execute("INSERT INTO cut_crops VALUES (?)", [catch_id])
    db.execute("UPDATE catches SET pictured = 1 WHERE id = ?", [catch_id])


def crop_of(db: Database, catch_id: str) -> bytes | None:
    return value(db, "SELECT jpeg FROM crops WHERE catch_id = ?", catch_id)


def cut_crops(db: Database) -> set[str]:
    """Return the catches whose picture shows only the part of them that was in the photo."""
    return set(column(db, "SELECT catch_id FROM cut_crops"))


def count_reviewed(db: Database) -> Iterable[tuple[str, int, int]]:
    """Count, for each name, the catches that a person has given it and those with a crop."""
    query = f"SELECT coalesce(label, ?), count(*), count(crops.catch_id) FROM {REVIEWED} GROUP BY 1"
    return db.execute(query, [OTHER])


def reviewed_crops(db: Database) -> Iterable[tuple[str, str, str, bytes]]:
    """Yield the name, card, ID and picture of each catch that a person has named."""
    query = f"SELECT coalesce(label, ?), card_id, one.id, jpeg FROM {REVIEWED} WHERE jpeg NOT NULL"
    return db.execute(query, [OTHER])


def drop_oldest_crops(db: Database, also_abstentions: bool) -> bool:
    """Delete the oldest few crops that no person has judged, and return whether any went."""
    gone = db.execute(
        "DELETE FROM crops WHERE rowid IN ("
        "SELECT crops.rowid FROM crops CROSS JOIN catches ON id = catch_id "
        "WHERE (label IS NOT NULL OR ?) AND id NOT IN (SELECT catch_id FROM corrections) "
        "AND id NOT IN (SELECT catch_id FROM rejections) "
        "ORDER BY crops.rowid LIMIT ?)",
        [also_abstentions, _DROPPED_AT_ONCE],
    )
    return gone.rowcount > 0
