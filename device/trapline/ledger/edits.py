"""Make a person's change so that it can be undone, and undo it. Call each inside a transaction."""

from collections.abc import Callable
from functools import partial
from typing import Literal

from sqlite_utils import Database

from trapline import clock
from trapline.errors import ChangeError
from trapline.ledger.additions import add_catch, remove_catch
from trapline.ledger.corrections import Corrections
from trapline.ledger.species import SpeciesChanges
from trapline.ledger.taught_changes import move_taught, unmerge_taught
from trapline.store.edits import Changes, add_edit, take_edit
from trapline.store.outbox import Outbox
from trapline.store.species import forget_unused_species, put_species, species_rows
from trapline.store.verdicts import verdicts_of

EditAction = Literal[
    "name", "reject", "skip", "take_back", "add", "rename", "merge", "set_role", "forget"
]


class Editor:
    def __init__(self, db: Database, outbox: Outbox) -> None:
        self._db, self._outbox = db, outbox

    def do(self, action: EditAction, author: str = "", **details: object) -> str:
        """Make a change, record what it replaced, and return a sentence about it."""
        corrections = Corrections(self._db, self._outbox)
        species = SpeciesChanges(self._db, self._outbox, corrections)
        actions: dict[EditAction, Callable[..., str]] = {
            "name": corrections.name,
            "reject": corrections.reject,
            "skip": corrections.skip,
            "take_back": corrections.take_back,
            "add": partial(add_catch, self._db, self._outbox, corrections),
            "rename": species.rename,
            "merge": species.merge,
            "set_role": species.set_role,
            "forget": species.forget,
        }
        before = species_rows(self._db)
        # A name such as "Bradysia sp." brings its own full stop.
        answer = actions[action](**details).rstrip(".") + "."
        after, changes = species_rows(self._db), corrections.changes
        replaced = {old.name for old, _ in changes.verdicts.values()}
        changes.species = {
            label: (before.get(label), after.get(label))
            for label in before | after
            if label in replaced or before.get(label) != after.get(label)
        }
        if changes != Changes():
            add_edit(self._db, clock.rfc3339(clock.now()), author, answer, changes)
        return answer

    def undo(self, edit: int) -> str:
        """Put back what an edit replaced, except where a later change stands."""
        if (found := take_edit(self._db, edit)) is None:
            raise ChangeError("that change has been undone already, or is too old")
        summary, changes = found
        corrections, species = Corrections(self._db, self._outbox), species_rows(self._db)
        present = verdicts_of(self._db, changes.verdicts)
        verdicts = {
            catch_id: old
            for catch_id, (old, new) in changes.verdicts.items()
            if catch_id in present and present[catch_id].says_the_same(new)
        }
        kept = len(changes.verdicts) - len(verdicts)
        if changes.added in verdicts:
            remove_catch(self._db, corrections, changes.added)
        if changes.renamed and changes.renamed[0] not in species:
            first, last = changes.renamed
            if last in changes.species and changes.species[last][0] is None:
                move_taught(self._db, self._outbox, last, first, is_merge=False)
            else:
                unmerge_taught(self._db, self._outbox, first, last)
        corrections.apply(verdicts)
        for label, (old, new) in changes.species.items():
            if old and species.get(label) in (None, new):
                put_species(self._db, label, old)
            elif old and old != new:
                kept += 1
        forget_unused_species(self._db)
        return f"Undone: {summary}" + (f" {kept} changed since, and stay so." if kept else "")
