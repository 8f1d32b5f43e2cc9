"""Change a species as a whole. Call each inside a transaction."""

from sqlite_utils import Database

from trapline.errors import ChangeError
from trapline.ledger.corrections import Corrections
from trapline.ledger.labels import checked_label, checked_role, known_label, of_models, spoken
from trapline.ledger.taught_changes import move_taught
from trapline.messages.kinds import Role
from trapline.store.outbox import Outbox
from trapline.store.species import SpeciesRow, drop_species, put_species, roles, species_rows
from trapline.store.verdicts import OTHER, judged_as, verdicts_of
from trapline.vision.results import DEBRIS

_ROLE_WORDS = {"pest": "a pest", "beneficial": "a beneficial", "unspecified": "without a role"}


class SpeciesChanges:
    def __init__(self, db: Database, outbox: Outbox, corrections: Corrections) -> None:
        self._db, self._outbox, self._corrections = db, outbox, corrections

    def rename(self, label: str, to: str) -> str:
        """Give a species a name that no other has. It keeps its role and its colour."""
        self._own(label)
        if (other := known_label(self._db, to)) not in (None, label):
            raise ChangeError(f"{spoken(other)} is in use. To make the two one, merge them")
        if (new := checked_label(self._db, to)) == label:
            return f"That is already its name: {label}."
        # An earlier species of that name may have been turned down, which an undo must leave so.
        for catch_id, one in verdicts_of(self._db, judged_as(self._db, new)).items():
            self._corrections.changes.verdicts[catch_id] = one, one
        self._rename(label, new)
        return f"Renamed {label}: it is now {new}"

    def rename_back(self, label: str, to: str) -> None:
        """Give a species its earlier name, also where it has been given since."""
        if label in of_models(self._db):
            raise ChangeError(f"nothing was undone: {label} is now a name that a model gives")
        if known_label(self._db, to) not in (None, label):
            raise ChangeError(f"nothing was undone: another species is now called {to}")
        self._rename(label, to)

    def merge(self, label: str, into: str) -> str:
        """Move all of a species into another, or to `debris` or OTHER."""
        self._own(label)
        if into == label:
            raise ChangeError("choose another species to merge it into")
        if into not in (DEBRIS, OTHER):
            row, role_of = self._row(into), roles(self._db)
            if role_of[into] == "unspecified" and role_of[label] != "unspecified":
                put_species(self._db, into, row._replace(chosen_role=role_of[label]))
        drop_species(self._db, label)
        return f"Merged {self._move(label, into, is_merge=True)} of {label} into {spoken(into)}"

    def set_role(self, label: str, role: Role, seen: Role | None = None) -> str:
        """Choose a species' role, also against its bundle. `seen` is the role that was shown."""
        row, present = self._row(label), roles(self._db)[label]
        if seen not in (None, present) and role != present:
            raise ChangeError(f"{label} had been made {_ROLE_WORDS[present]} elsewhere; try again")
        if checked_role(role) != present:
            put_species(self._db, label, row._replace(chosen_role=role))
        return f"{label} is {_ROLE_WORDS[role]}."

    def forget(self, label: str, is_forgotten: bool = True) -> str:
        """Stop or resume learning a species. The names that people have given stay."""
        put_species(self._db, label, self._row(label)._replace(is_forgotten=is_forgotten))
        return f"The trap {'forgets' if is_forgotten else 'learns'} {label}."

    def _rename(self, old: str, new: str) -> None:
        if row := species_rows(self._db).get(old):
            drop_species(self._db, old)
            put_species(self._db, new, row)
        self._move(old, new)

    def _move(self, old: str, new: str, is_merge: bool = False) -> int:
        changes = self._corrections.changes
        changes.renamed, changes.is_merge = (old, new), is_merge
        move_taught(self._db, self._outbox, old, new, is_merge)
        return self._corrections.relabel(old, new)

    def _row(self, label: str) -> SpeciesRow:
        if (row := species_rows(self._db).get(label)) is None:
            raise ChangeError(f"there is no species {label!r} now; it may have been renamed")
        return row

    def _own(self, label: str) -> SpeciesRow:
        if label in of_models(self._db):
            raise ChangeError(f"{label} is a name that a model gives, so it cannot be changed")
        return self._row(label)
