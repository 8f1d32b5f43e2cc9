"""What the trap learns from, and what it last learned. Its own names are never among it."""

import json
from typing import NamedTuple

from sqlite_utils import Database

from trapline.bundle import Species
from trapline.store.database import column, fact, set_fact, value
from trapline.store.edits import edits_stamp

# The trap learns again after this many catches, since it also learns what else lands there.
_CATCHES_A_LESSON = 100


class Judged(NamedTuple):
    """A catch that a person has named, or has said is not `label`."""

    catch_id: str
    card_id: str
    label: str | None
    is_rejected: bool
    # The detector missed it, and a person added it.
    was_added: bool


def judged(db: Database) -> list[Judged]:
    """Return all that people have said of catches that have a crop, in a steady order."""
    rows = db.execute(
        "SELECT one.id, card_id, said.label, is_rejected, one.id LIKE '%-p%' FROM ("
        "SELECT catch_id, label, 0 AS is_rejected FROM corrections JOIN catches ON id = catch_id "
        "UNION ALL SELECT catch_id, label, 1 FROM rejections "
        "WHERE catch_id NOT IN (SELECT catch_id FROM corrections)"
        ") AS said CROSS JOIN real_catches AS one ON one.id = said.catch_id "
        "WHERE one.id IN (SELECT catch_id FROM crops) ORDER BY position, said.label"
    )
    return [Judged(*row[:3], *map(bool, row[3:])) for row in rows]


def unreviewed(db: Database, limit: int, card_id: str | None = None) -> list[str]:
    """Return the newest catches, of one card or of all, that have a crop and no person's name."""
    return column(
        db,
        "SELECT id FROM real_catches WHERE coalesce(card_id = ?, 1) "
        "AND +id IN (SELECT catch_id FROM crops) AND id NOT IN (SELECT catch_id FROM corrections) "
        "ORDER BY position DESC LIMIT ?",
        *(card_id, limit),
    )


def known_species(db: Database) -> list[Species]:
    rows = db.execute("SELECT label, coalesce(chosen_role, role), taxonomy FROM species")
    return [Species(label=one, role=role, taxonomy=json.loads(taxa)) for one, role, taxa in rows]


def epoch(db: Database) -> int:
    """Return a number that rises when labels move or a bundle comes, which spoils any learning."""
    return int(fact(db, "teaching_epoch") or 0)


def begin_epoch(db: Database) -> None:
    set_fact(db, "teaching_epoch", str(epoch(db) + 1))


def teaching_stamp(db: Database) -> str:
    """Return a text that changes when there is more to learn, or empty text if there is nothing."""
    *said, card_id, step = db.execute(
        "SELECT (SELECT count(*) || max(time) FROM corrections), "
        "(SELECT count(*) FROM rejections), EXISTS (SELECT 1 FROM bundled_examples), "
        "(SELECT id FROM cards WHERE closed IS NULL), (SELECT max(rowid) / ? FROM catches)",
        [_CATCHES_A_LESSON],
    ).fetchone()
    return json.dumps([*said, card_id, step, edits_stamp(db), epoch(db)]) if any(said) else ""


def learned_stamp(db: Database) -> str | None:
    return value(db, "SELECT stamp FROM lessons")


def learned(db: Database) -> bytes | None:
    return value(db, "SELECT learned FROM lessons")


def drop_learned(db: Database) -> None:
    db.execute("DELETE FROM lessons")


def save_learned(db: Database, stamp: str, data: bytes) -> None:
    db.execute("INSERT OR REPLACE INTO lessons VALUES (1, ?, ?)", [stamp, data])
