"""The `edits` table: the latest changes that people have made in Review, kept to undo them."""

import json
from dataclasses import asdict, dataclass, field
from typing import NamedTuple

from sqlite_utils import Database

from trapline.store.database import value
from trapline.store.species import SpeciesRow
from trapline.store.verdicts import Verdict

REMEMBERED_EDITS = 500


@dataclass
class Changes:
    """What one edit did. Each pair holds what was there before it, and what it left."""

    verdicts: dict[str, tuple[Verdict, Verdict]] = field(default_factory=dict)
    # Also of the species that an undo would give back to a catch. None is no such species.
    species: dict[str, tuple[SpeciesRow | None, SpeciesRow | None]] = field(default_factory=dict)
    # The ID of a catch that it added.
    added: str | None = None
    # The old and the new label of a species that it renamed or merged.
    renamed: tuple[str, str] | None = None


class Edit(NamedTuple):
    id: int
    time: str
    # A random name for the browser that asked for it.
    author: str
    summary: str


def add_edit(db: Database, time: str, author: str, summary: str, changes: Changes) -> None:
    added = db.execute(
        "INSERT INTO edits (time, author, summary, changes) VALUES (?, ?, ?, ?)",
        [time, author, summary, json.dumps(asdict(changes))],
    )
    db.execute("DELETE FROM edits WHERE id <= ? - ?", [added.lastrowid, REMEMBERED_EDITS])


def latest_edits(db: Database, number: int, author: str | None = None) -> list[Edit]:
    """Return the latest edits of one author, or of all."""
    rows = db.execute(
        "SELECT id, time, author, summary FROM edits WHERE coalesce(author = ?, 1) "
        "ORDER BY id DESC LIMIT ?",
        [author, number],
    )
    return list(map(Edit._make, rows))


def edits_stamp(db: Database) -> str:
    """Return a text that changes with every edit and every undo."""
    return value(db, "SELECT count(*) || '-' || coalesce(max(id), 0) FROM edits")


def take_edit(db: Database, edit_id: int) -> tuple[str, Changes] | None:
    """Remove an edit, and return its summary and its changes if it was there."""
    row = db.execute("SELECT summary, changes FROM edits WHERE id = ?", [edit_id]).fetchone()
    if row is None:
        return None
    db.execute("DELETE FROM edits WHERE id = ?", [edit_id])
    saved = json.loads(row[1])
    return row[0], Changes(
        {key: (_verdict(*old), _verdict(*new)) for key, (old, new) in saved["verdicts"].items()},
        {
            label: (old and SpeciesRow(*old), new and SpeciesRow(*new))
            for label, (old, new) in saved["species"].items()
        },
        saved["added"],
        saved["renamed"] and tuple(saved["renamed"]),
    )


def _verdict(name: str | None, time: str | None, is_skipped: bool, rejected: list[str]) -> Verdict:
    return Verdict(name, time, is_skipped, tuple(rejected))
