"""The `features` table: each crop as the numbers that teaching and grouping work on."""

import json
from collections.abc import Iterable, Mapping

import numpy as np
from sqlite_utils import Database

from trapline.arrays import Floats
from trapline.store.database import column, fact, set_fact, value


def as_bytes(features: Floats) -> bytes:
    return np.asarray(features, "<f4").tobytes()


def from_bytes(vector: bytes) -> Floats:
    return np.frombuffer(vector, "<f4")


def features_of(db: Database, catch_ids: Iterable[str]) -> dict[str, Floats]:
    """Return the features of those of these catches that have been described."""
    rows = db.execute(
        "SELECT catch_id, vector FROM json_each(?) CROSS JOIN features ON catch_id = value",
        [json.dumps(list(catch_ids))],
    )
    return {catch_id: from_bytes(vector) for catch_id, vector in rows}


def save_features(db: Database, features: Mapping[str, Floats], last_crop: int) -> None:
    """Store features, but not of a crop that was deleted or replaced after `last_crop` was read."""
    db.conn.executemany(
        "INSERT OR IGNORE INTO features SELECT catch_id, ? FROM crops "
        "WHERE catch_id = ? AND rowid <= ?",
        [(as_bytes(row), catch_id, last_crop) for catch_id, row in features.items()],
    )


def last_crop(db: Database) -> int:
    return value(db, "SELECT max(rowid) FROM crops") or 0


def undescribed(db: Database, limit: int) -> list[str]:
    """Return the newest catches that have a crop and no features."""
    query = "SELECT catch_id FROM crops WHERE catch_id NOT IN (SELECT catch_id FROM features) "
    return column(db, query + "ORDER BY +rowid DESC LIMIT ?", limit)


def use_network(db: Database, features_id: str) -> None:
    """Drop all that another network gave. The pictures remain, and are described again."""
    if fact(db, "features_id") != features_id:
        db.execute("DELETE FROM features")
        db.execute("UPDATE bundled_examples SET vector = NULL")
        set_fact(db, "features_id", features_id)
