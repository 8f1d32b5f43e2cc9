"""Add up a card's catches."""

import json
from dataclasses import dataclass

from sqlite_utils import Database

from trapline.ledger.store import value


@dataclass(frozen=True)
class Totals:
    counts: dict[str, int]
    abstentions: int


def card_totals(db: Database, card_id: str, where: str = "1", *values: object) -> Totals:
    """Total the catches that meet an SQL condition.

    A species reads zero only if a model that knows it has looked at the card.
    """
    if value(db, "SELECT merged_into FROM cards WHERE id = ?", card_id):
        # What it still holds are duplicates of the other card's catches.
        return Totals({}, 0)
    label_lists = db.execute(
        "SELECT labels FROM models WHERE EXISTS (SELECT 1 FROM frames "
        "WHERE card_id = ? AND model_id = models.id AND quality = 'ok') ORDER BY rowid",
        [card_id],
    )
    counts = {label: 0 for (labels,) in label_lists for label in json.loads(labels)}
    caught = dict(
        db.execute(
            f"SELECT label, count(*) FROM catches WHERE card_id = ? AND {where} GROUP BY label",
            [card_id, *values],
        ).fetchall()
    )
    abstentions = caught.pop(None, 0)
    return Totals({**counts, **caught}, abstentions)
