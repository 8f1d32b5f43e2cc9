"""What a person says about catches. Call each inside a transaction.

The catch takes the person's name, and the trap's own answer moves to `corrections`.

`seen` has the person's name, or "", that the asking page showed for each catch. If a colleague has
changed one since, nothing is done.
"""

from collections.abc import Callable, Mapping, Sequence

from sqlite_utils import Database

from trapline import clock
from trapline.errors import ChangeError
from trapline.ledger.labels import resolve_label, respellings, spoken
from trapline.ledger.revisions import revise
from trapline.ledger.taught_changes import move_taught
from trapline.messages.kinds import Role
from trapline.store.corrections import find_catch
from trapline.store.edits import Changes
from trapline.store.outbox import Outbox
from trapline.store.species import (
    forget_unused_species,
    put_species,
    replace_label,
    roles,
    species_rows,
)
from trapline.store.verdicts import Verdict, judged_as, put_verdict, verdicts_of

Seen = Mapping[str, str] | None


class Corrections:
    def __init__(self, db: Database, outbox: Outbox) -> None:
        self._db, self._outbox = db, outbox
        # All that has been done through this object.
        self.changes = Changes()

    def name(
        self, catches: Sequence[str], label: str, role: Role = "unspecified", seen: Seen = None
    ) -> str:
        """Give catches a species, `debris` or OTHER. `role` is for a species that has none."""
        name, now = resolve_label(self._db, label, role), clock.rfc3339(clock.now())

        def named(old: Verdict) -> Verdict:
            rejected = tuple(one for one in old.rejected if one != name)
            return old if old.name == name else Verdict(name, now, rejected=rejected)

        number = self._decide(catches, seen, named, agreeing=name)
        return f"Named {number}: {spoken(name)}." if number else f"Already named: {spoken(name)}."

    def reject(self, catches: Sequence[str], label: str, seen: Seen = None) -> str:
        """Say only that catches are not what the trap proposed."""

        def rejected(old: Verdict) -> Verdict:
            name, time = (None, None) if old.name == label else (old.name, old.time)
            return Verdict(name, time, old.is_skipped, tuple(sorted({*old.rejected, label})))

        self._decide(catches, seen, rejected)
        return f"Turned down {len(set(catches))}: {spoken(label)}."

    def skip(self, catches: Sequence[str], seen: Seen = None) -> str:
        """Set catches aside, so that Review stops asking about them. A named one stays as it is."""
        number = self._decide(catches, seen, lambda old: old._replace(is_skipped=not old.name))
        return f"Skipped {number}."

    def take_back(self, catches: Sequence[str], seen: Seen = None) -> str:
        number = self._decide(catches, seen, lambda _: Verdict())
        return f"Left {number} to the trap again."

    def copy(self, source_id: str, target_id: str) -> None:
        """Give the later of a person's names to both of two catches that are one insect."""
        found = self._verdicts([source_id, target_id])
        source, target = found[source_id], found[target_id]
        # At equal times they were one name, and the source's species has since been renamed.
        if source.time and source.name != target.name and (target.time or "") <= source.time:
            self.apply({target_id: source})

    def relabel(self, old: str, new: str) -> int:
        """Put one label for another in all that people have said. Return how many have it now."""
        before = verdicts_of(self._db, judged_as(self._db, old))
        self.apply({catch_id: one.relabelled(old, new) for catch_id, one in before.items()})
        return sum(one.name == old for one in before.values())

    def respell(self) -> None:
        """Make one species of a person's `Thrips` and a later model's `thrips`."""
        for old, new in respellings(self._db).items():
            if (role_of := roles(self._db))[new] == "unspecified" and old in role_of:
                row = species_rows(self._db)[new]
                put_species(self._db, new, row._replace(role=role_of[old]))
            move_taught(self._db, self._outbox, old, new, is_merge=False)
            self.relabel(old, new)
            # What is left is on merged cards, and in no total.
            replace_label(self._db, old, new)

    def apply(self, verdicts: Mapping[str, Verdict]) -> int:
        """Store verdicts and announce the names that they change. Return how many were news."""
        renamed, number = [], 0
        for catch_id, old in verdicts_of(self._db, verdicts).items():
            new = verdicts[catch_id]
            if new != old and (row := find_catch(self._db, catch_id)):
                put_verdict(self._db, row, new)
                first, _ = self.changes.verdicts.get(catch_id, (old, new))
                self.changes.verdicts[catch_id] = first, new
                renamed += [(row, new.name)] if new.name != old.name else []
                number += 1
        revise(self._db, self._outbox, renamed)
        forget_unused_species(self._db)
        return number

    def _decide(
        self,
        catches: Sequence[str],
        seen: Seen,
        change: Callable[[Verdict], Verdict],
        agreeing: str | None = None,
    ) -> int:
        """Change each catch's verdict. A colleague who gave the `agreeing` name is no obstacle."""
        before = self._verdicts(catches)
        unseen = [
            spoken(one.name) if one.name else "no name"
            for catch_id, one in before.items()
            if seen and catch_id in seen and (one.name or "") not in (seen[catch_id], agreeing)
        ]
        if unseen:
            raise ChangeError(
                f"{len(unseen)} of these had been changed elsewhere, to "
                f"{', '.join(sorted(set(unseen)))}. The page now shows that; look, and try again"
            )
        return self.apply({catch_id: change(one) for catch_id, one in before.items()})

    def _verdicts(self, catches: Sequence[str]) -> dict[str, Verdict]:
        if not catches:
            raise ChangeError("no picture is ticked; tap some first")
        if len(found := verdicts_of(self._db, catches)) < len(set(catches)):
            raise ChangeError("these catches are not all in the ledger; load the page again")
        return found
