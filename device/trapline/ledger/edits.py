"""Make a person's change so that it can be undone, and undo it. Call each inside a transaction."""

from collections.abc import Callable
from functools import partial
from typing import Literal

from sqlite_utils import Database

from trapline import clock
from trapline.ledger.additions import add_catch
from trapline.ledger.bundled import accept_upload
from trapline.ledger.corrections import Corrections
from trapline.ledger.species import SpeciesChanges
from trapline.ledger.undoing import undo_edit
from trapline.store.edits import Changes, add_edit
from trapline.store.outbox import Outbox
from trapline.store.species import species_rows

EditAction = Literal[
    "name", "reject", "skip", "take_back", "add", "rename", "merge", "set_role", "forget", "accept"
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
            "accept": partial(accept_upload, self._db, corrections.changes),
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
        return undo_edit(self._db, self._outbox, edit)
