"""The `edits` table: the latest changes that people have made in Review, kept to undo them."""

import json
from dataclasses import asdict, dataclass, field, replace
from typing import NamedTuple

from sqlite_utils import Database

from trapline.store.bundled import Labelling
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
    is_merge: bool = False
    # The examples that it uploaded, by digest.
    examples: dict[str, tuple[Labelling | None, Labelling]] = field(default_factory=dict)

    def relabelled(self, old: str, new: str) -> "Changes":
        """Return the same changes as they read once a species has been renamed."""

        def own(label: str) -> str:
            return new if label == old else label

        def example(one: Labelling) -> Labelling:
            return one._replace(label=one.label and own(one.label))

        return replace(
            self,
            verdicts={
                catch_id: (before.relabelled(old, new), after.relabelled(old, new))
                for catch_id, (before, after) in self.verdicts.items()
            },
            species={own(label): rows for label, rows in self.species.items()},
            renamed=self.renamed and (self.renamed[0], own(self.renamed[1])),
            examples={
                digest: (before and example(before), example(after))
                for digest, (before, after) in self.examples.items()
            },
        )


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


def find_edit(db: Database, edit_id: int) -> tuple[str, Changes] | None:
    """Return an edit's summary and its changes."""
    row = db.execute("SELECT summary, changes FROM edits WHERE id = ?", [edit_id]).fetchone()
    return row and (row[0], _changes(row[1]))


def later_changes(db: Database, edit_id: int) -> dict[int, Changes]:
    """Return the changes of each edit after this one by its ID, oldest first."""
    rows = db.execute("SELECT id, changes FROM edits WHERE id > ? ORDER BY id", [edit_id])
    return {later_id: _changes(text) for later_id, text in rows}


def put_changes(db: Database, edit_id: int, changes: Changes) -> None:
    db.execute("UPDATE edits SET changes = ? WHERE id = ?", [json.dumps(asdict(changes)), edit_id])


def drop_edit(db: Database, edit_id: int) -> None:
    db.execute("DELETE FROM edits WHERE id = ?", [edit_id])


def _changes(text: str) -> Changes:
    saved = json.loads(text)
    return Changes(
        {key: (_verdict(*old), _verdict(*new)) for key, (old, new) in saved["verdicts"].items()},
        {
            label: (old and SpeciesRow(*old), new and SpeciesRow(*new))
            for label, (old, new) in saved["species"].items()
        },
        saved["added"],
        saved["renamed"] and tuple(saved["renamed"]),
        saved["is_merge"],
        {
            digest: (old and Labelling(*old), Labelling(*new))
            for digest, (old, new) in saved["examples"].items()
        },
    )


def _verdict(name: str | None, time: str | None, is_skipped: bool, rejected: list[str]) -> Verdict:
    return Verdict(name, time, is_skipped, tuple(rejected))
