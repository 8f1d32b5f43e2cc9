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
from trapline.ledger.card import load_card
from trapline.ledger.species import (
    forget_unused_species,
    learn_species,
    resolve_label,
    respellings,
    roles,
)
from trapline.ledger.totals import card_totals
from trapline.mqtt.messages import DEBRIS, CardTotals, Catches, Revised, Role
from trapline.mqtt.outbox import Outbox
from trapline.vision.results import Name

Row = dict[str, Any]


def find_catch(db: Database, catch_id: str) -> Row | None:
    """With the model's own answer, and when it was `corrected` if a person has named it."""
    query = (
        "SELECT catches.*, time AS corrected, "
        + ", ".join(
            f"iif(time IS NULL, {part}, model_{part}) AS model_{part}"
            for part in ("label", "abstention", "taxon")
        )
        + " FROM catches JOIN cards ON cards.id = card_id "
        "LEFT JOIN corrections ON catch_id = catches.id "
        "WHERE catches.id = ? AND merged_into IS NULL"
    )
    return next(db.query(query, [catch_id]), None)


class Corrections:
    def __init__(self, db: Database, outbox: Outbox) -> None:
        self._db, self._outbox = db, outbox

    def name(self, catches: Sequence[str], label: str, role: Role = "unspecified") -> str:
        """The label `debris` says that they are not insects. `role` is for a new species."""
        rows, now = self._find(catches), clock.rfc3339(clock.now())
        label = resolve_label(self._db, label, role)
        rows = [row for row in rows if not (row["corrected"] and row["label"] == label)]
        self._db.conn.executemany(
            "INSERT OR REPLACE INTO corrections "
            "VALUES (:id, :now, :model_label, :model_abstention, :model_taxon)",
            [{**row, "now": now} for row in rows],
        )
        self._rename([(row, label, None, None) for row in rows], dismissed=label == DEBRIS)
        name = "not an insect" if label == DEBRIS else label
        return f"Named {len(rows)}: {name}." if rows else f"Already named: {name}."

    def take_back(self, catches: Sequence[str]) -> str:
        rows = [row for row in self._find(catches) if row["corrected"]]
        self._db.conn.executemany("DELETE FROM corrections WHERE catch_id = :id", rows)
        answers = [
            (row, row["model_label"], row["model_abstention"], row["model_taxon"]) for row in rows
        ]
        self._rename(answers, dismissed=False)
        return f"Took back {len(rows)}. The model's answer holds again."

    def copy(self, source_id: str, target_id: str) -> None:
        """For two catches that turn out to be one insect."""
        source, target = self._find([source_id, target_id])
        if source["corrected"] and (target["corrected"] or "") < source["corrected"]:
            self.name([target_id], source["label"])

    def respell(self) -> None:
        """So that a person's `Thrips` and a later model's `thrips` are one species."""
        for old, new in respellings(self._db).items():
            if (role_of := roles(self._db))[new] == "unspecified" and old in role_of:
                learn_species(self._db, [Species(label=new, role=role_of[old])])
            ids = self._db.execute("SELECT id FROM catches WHERE label = ?", [old]).fetchall()
            rows = [row for (catch_id,) in ids if (row := find_catch(self._db, catch_id))]
            self._rename([(row, new, None, None) for row in rows], dismissed=False)
            # What is left is on merged cards, and in no total.
            self._db.execute("UPDATE catches SET label = ? WHERE label = ?", [new, old])
            forget_unused_species(self._db)

    def _find(self, catches: Sequence[str]) -> list[Row]:
        rows = [find_catch(self._db, catch_id) for catch_id in dict.fromkeys(catches)]
        if not rows or None in rows:
            raise ChangeError("these catches are not all in the ledger; load the page again")
        return list(filter(None, rows))

    def _rename(self, changes: list[tuple[Row, Any, Any, Any]], dismissed: bool) -> None:
        """Each change is a catch with its new label, abstention and taxon."""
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
                    self._db.execute(
                        "UPDATE catches SET label = ?, abstention = ?, taxon = ?, dismissed = ?, "
                        "views = NULL WHERE id = ?",
                        [label, abstention, taxon, dismissed, row["id"]],
                    )
                    index = index_of[row["id"]]
                    name = Name(label, row["confidence"], row["energy"], abstention, taxon)
                    card.names[index] = name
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
