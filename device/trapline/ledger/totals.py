"""Add up a card's catches."""

import json
from dataclasses import dataclass

from sqlite_utils import Database

from trapline.ledger.store import value
from trapline.mqtt.messages import Lifetime

# The new catches. What a merged card still holds are duplicates of another card's.
ARRIVALS = (
    "catches INDEXED BY arrivals WHERE NOT already_there AND NOT dismissed "
    "AND card_id NOT IN (SELECT id FROM cards WHERE merged_into IS NOT NULL)"
)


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
            "SELECT label, count(*) FROM catches "
            f"WHERE card_id = ? AND NOT dismissed AND {where} GROUP BY label",
            [card_id, *values],
        ).fetchall()
    )
    abstentions = caught.pop(None, 0)
    return Totals({**counts, **caught}, abstentions)


def lifetime_totals(db: Database, labels: list[str]) -> Lifetime | None:
    """`labels` are those that read zero if none was caught."""
    since = value(db, "SELECT opened FROM cards WHERE state IS NOT NULL ORDER BY number LIMIT 1")
    if since is None:
        return None
    caught = dict(db.execute(f"SELECT label, count(*) FROM {ARRIVALS} GROUP BY label").fetchall())
    abstentions = caught.pop(None, 0)
    return Lifetime(since=since, counts=dict.fromkeys(labels, 0) | caught, abstentions=abstentions)
