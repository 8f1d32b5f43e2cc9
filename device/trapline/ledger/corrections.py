"""Names that a person gives. Call each inside a transaction.

The catch takes the new name, and the model's answer moves to `corrections`. The model looks again
only at a catch that has no label or has `views`, so it never overrules a person.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from sqlite_utils import Database

from trapline import clock
from trapline.bundle import Species
from trapline.errors import ChangeError
from trapline.ledger.announce import ROWS_A_MESSAGE, catch_fields
from trapline.ledger.labels import resolve_label, respellings
from trapline.messages.kinds import DEBRIS, CardTotals, Catches, Revised, Role
from trapline.store.catches import Row, card_totals
from trapline.store.corrections import (
    add_corrections,
    catches_named,
    drop_corrections,
    find_catch,
    rename_catch,
)
from trapline.store.outbox import Outbox
from trapline.store.species import forget_unused_species, learn_species, replace_label, roles
from trapline.store.tracked import load_card
from trapline.vision.results import Name


class Corrections:
    def __init__(self, db: Database, outbox: Outbox) -> None:
        self._db, self._outbox = db, outbox

    def name(self, catches: Sequence[str], label: str, role: Role = "unspecified") -> str:
        """Name catches, or with `debris` say that they are no insects. `role` is a new species'."""
        rows, now = self._find(catches), clock.rfc3339(clock.now())
        label = resolve_label(self._db, label, role)
        rows = [row for row in rows if not (row["corrected"] and row["label"] == label)]
        add_corrections(self._db, rows, now)
        self._rename([(row, label, None, None) for row in rows], dismissed=label == DEBRIS)
        name = "not an insect" if label == DEBRIS else label
        return f"Named {len(rows)}: {name}." if rows else f"Already named: {name}."

    def take_back(self, catches: Sequence[str]) -> str:
        rows = [row for row in self._find(catches) if row["corrected"]]
        drop_corrections(self._db, rows)
        answers = [
            (row, row["model_label"], row["model_abstention"], row["model_taxon"]) for row in rows
        ]
        self._rename(answers, dismissed=False)
        return f"Took back {len(rows)}. The model's answer holds again."

    def copy(self, source_id: str, target_id: str) -> None:
        """Give the later of a person's names to both of two catches that are one insect."""
        source, target = self._find([source_id, target_id])
        if source["corrected"] and (target["corrected"] or "") < source["corrected"]:
            self.name([target_id], source["label"])

    def respell(self) -> None:
        """Make one species of a person's `Thrips` and a later model's `thrips`."""
        for old, new in respellings(self._db).items():
            if (role_of := roles(self._db))[new] == "unspecified" and old in role_of:
                learn_species(self._db, [Species(label=new, role=role_of[old])])
            rows = filter(None, (find_catch(self._db, one) for one in catches_named(self._db, old)))
            self._rename([(row, new, None, None) for row in rows], dismissed=False)
            # What is left is on merged cards, and in no total.
            replace_label(self._db, old, new)

    def _find(self, catches: Sequence[str]) -> list[Row]:
        rows = [row for one in dict.fromkeys(catches) if (row := find_catch(self._db, one))]
        if not rows or len(rows) < len(set(catches)):
            raise ChangeError("these catches are not all in the ledger; load the page again")
        return rows

    def _rename(self, changes: list[tuple[Row, Any, Any, Any]], dismissed: bool) -> None:
        """Store and announce changes, each a catch with its new label, abstention and taxon."""
        by_card = defaultdict(list)
        for change in changes:
            by_card[change[0]["card_id"]].append(change)
        for card_id, on_card in by_card.items():
            card = load_card(self._db, card_id)
            assert card
            boxes, index_of = card.photo_boxes(), {id_: n for n, id_ in enumerate(card.ids)}
            for start in range(0, len(on_card), ROWS_A_MESSAGE):
                revisions = []
                for row, label, abstention, taxon in on_card[start:][:ROWS_A_MESSAGE]:
                    index = index_of[row["id"]]
                    name = Name(label, row["confidence"], row["energy"], abstention, taxon)
                    card.names[index] = name
                    rename_catch(self._db, row["id"], name, dismissed)
                    revisions.append(_revised(row, dismissed, catch_fields(card, index, boxes)))
                total = CardTotals(**vars(card_totals(self._db, card_id)))
                message = Catches(card_id=card_id, revisions=revisions, card_total=total)
                self._outbox.add(message, clock.now())
        forget_unused_species(self._db)


def _revised(old: Row, dismissed: bool, fields: dict[str, Any]) -> Revised:
    return Revised(
        by="person",
        dismissed=dismissed,
        **{f"old_{key}": old[key] for key in ("label", "abstention", "dismissed")},
        **{key: old[key] for key in ("model_label", "model_abstention", "caught", "already_there")},
        **fields,
    )
