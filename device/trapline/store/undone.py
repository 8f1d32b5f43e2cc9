"""What an undo changes, kept so that it can be put back. Tracking's own state is only copied."""

import json
from typing import NamedTuple

from sqlite_utils import Database

from trapline.store.cards import update_card
from trapline.store.catches import Row
from trapline.store.database import column, value

# The columns that say where a catch lies on its card.
_PLACE = ("on_card", "missed", "xmin", "ymin", "xmax", "ymax")
_NAMES, _MARKS = ", ".join(_PLACE), ", ".join("?" * len(_PLACE))


class Undone(NamedTuple):
    # The card whose opening was undone, and the one before it with the time of its closing.
    card_id: str
    old_id: str
    closed: str
    # For each insect that was counted on both, its ID on the one and then on the other.
    twins: dict[str, str]


def last_undone(db: Database) -> Undone | None:
    row = db.execute("SELECT card_id, old_id, closed FROM undone").fetchone()
    # A catch may have been deleted since, such as one that a person added and took back.
    twins = db.execute(
        "SELECT key, value FROM undone, json_each(twins) "
        "WHERE EXISTS (SELECT 1 FROM catches WHERE catches.id = value)"
    )
    return row and Undone(row[0], row[1], row[2], dict(twins))


def forget_undone(db: Database) -> None:
    db.execute("DELETE FROM undone")


def keep_before_undo(db: Database, card_id: str, old_id: str) -> None:
    """Note what is known of the old card, before it is reopened."""
    places = db.execute(f"SELECT {_NAMES}, id FROM catches WHERE card_id = ?", [old_id]).fetchall()
    db.execute(
        "INSERT OR REPLACE INTO undone "
        "(only, card_id, first_frame_id, old_id, closed, state, maps, places) "
        "SELECT 1, ?1, (SELECT min(id) FROM frames WHERE card_id = ?1), "
        "id, closed, state, maps, ?2 FROM cards LEFT JOIN memories ON card_id = id WHERE id = ?3",
        [card_id, json.dumps(places), old_id],
    )


def keep_twins(db: Database, twins: dict[str, str]) -> None:
    db.execute("UPDATE undone SET twins = ?", [json.dumps(twins)])
    db.conn.executemany("INSERT OR REPLACE INTO twins VALUES (?, ?)", twins.items())


def count_as_new(db: Database, catch_ids: list[str], frame_id: int) -> None:
    """Make arrivals of what seemed to be there already, because a frame seemed to be the first."""
    where = "WHERE id IN (SELECT value FROM json_each(?)) AND already_there AND first_frame_id = ?"
    values = json.dumps(catch_ids), frame_id
    ids = column(db, f"SELECT id FROM catches {where}", *values)
    db.execute(f"UPDATE catches SET already_there = 0 {where}", values)
    db.execute("UPDATE undone SET arrivals = ?", [json.dumps(ids)])


def split_cards(db: Database, undone: Undone) -> None:
    """Give a merged card its frames and catches back, with all that have come since."""
    card_id, old_id = undone.card_id, undone.old_id
    since = value(db, "SELECT first_frame_id FROM undone")
    for table, frame in (("frames", "id"), ("catches", "first_frame_id")):
        query = f"UPDATE {table} SET card_id = ? WHERE card_id = ? AND {frame} >= ?"
        db.execute(query, [card_id, old_id, since])
    db.execute(
        "UPDATE catches SET already_there = 1 "
        "WHERE id IN (SELECT value FROM undone, json_each(arrivals))"
    )
    _pass_on_present(db, undone)
    _restore_old(db, old_id)
    update_card(db, card_id, merged_into=None)


def standings(db: Database, card_ids: tuple[str, str]) -> dict[str, Row]:
    """Return the catches of two cards by ID, each with its card and whether it counts."""
    rows = db.query(
        "SELECT id, card_id, already_there, label, abstention, "
        "card_id IN (SELECT id FROM real_cards) AS is_real, "
        "id IN (SELECT id FROM counted_catches WHERE card_id IN (?1, ?2)) AS counts, "
        "iif(time IS NULL, label, model_label) AS model_label, "
        "iif(time IS NULL, abstention, model_abstention) AS model_abstention "
        "FROM catches LEFT JOIN corrections ON catch_id = id "
        "WHERE card_id IN (?1, ?2) ORDER BY catches.rowid",
        list(card_ids),
    )
    return {row["id"]: row for row in rows}


def _pass_on_present(db: Database, undone: Undone) -> None:
    """Give the merged card the present look of the old one, under which it has been tracked."""
    ids = [undone.card_id, undone.old_id]
    db.execute(
        "UPDATE cards SET state = (SELECT state FROM cards WHERE id = ?2) WHERE id = ?1", ids
    )
    db.execute("DELETE FROM memories WHERE card_id = ?", ids[:1])
    db.execute("UPDATE memories SET card_id = ? WHERE card_id = ?", ids)
    # Their views may be another model's than the present one.
    db.conn.executemany(
        f"UPDATE catches SET ({_NAMES}) = (SELECT {_NAMES} FROM catches WHERE id = ?2), "
        "views = NULL WHERE id = ?1",
        undone.twins.items(),
    )


def _restore_old(db: Database, old_id: str) -> None:
    db.execute("UPDATE cards SET state = (SELECT state FROM undone) WHERE id = ?", [old_id])
    db.execute("INSERT INTO memories SELECT old_id, maps FROM undone WHERE maps NOT NULL")
    db.conn.executemany(
        f"UPDATE catches SET ({_NAMES}) = ({_MARKS}), views = NULL WHERE id = ?",
        json.loads(value(db, "SELECT places FROM undone")),
    )
