"""What the store knows of the frames whose photos are kept."""

import json
from typing import NamedTuple

from sqlite_utils import Database

from trapline.store.database import value


class KeptFrame(NamedTuple):
    id: int
    # The name of its kept photo's file.
    name: str
    card_id: str
    time: str
    clock_trusted: bool
    width: int
    height: int


# The ID alone would not do, since a store that is replaced or restored gives the same IDs again.
_NAME = (
    "printf('%010d-%s-%.8s', frames.id, strftime('%Y%m%dT%H%M%SZ', time), "
    "(SELECT id FROM cards ORDER BY number LIMIT 1))"
)
_KEPT = f"frames.id, {_NAME}, card_id, time, clock_trusted, width, height"


def frame_to_keep(db: Database, frame_id: int | None = None) -> KeptFrame:
    """Return a frame, which is the newest unless an ID is given."""
    query = f"SELECT {_KEPT} FROM frames WHERE id = coalesce(?, (SELECT max(id) FROM frames))"
    return KeptFrame(*db.execute(query, [frame_id]).fetchone())


def kept_frames(db: Database, names: list[str], card_id: str | None = None) -> list[KeptFrame]:
    """Return the frames that these files are of, on one card or on any, in the same order."""
    rows = db.execute(
        f"SELECT {_KEPT} FROM json_each(?) AS file "
        "CROSS JOIN frames ON frames.id = substr(file.value, 1, 10) + 0 "
        f"WHERE coalesce(card_id = ?, 1) AND file.value = {_NAME}",
        [json.dumps(names), card_id],
    )
    return list(map(KeptFrame._make, rows))


def frame_range(db: Database, card_id: str) -> tuple[int, int]:
    """Return the IDs of a card's first and last frames, or zeros if it has none."""
    query = "SELECT coalesce(min(id), 0), coalesce(max(id), 0) FROM frames WHERE card_id = ?"
    return db.execute(query, [card_id]).fetchone()


def card_of_frame(db: Database, frame_id: int) -> str | None:
    # As text, since a number from a page's address may be too large for SQLite.
    return value(db, "SELECT card_id FROM frames WHERE id = ? AND quality = 'ok'", str(frame_id))
