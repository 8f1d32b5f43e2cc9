"""The piles into which Review sorts the catches, and what it shows of each catch."""

import json
from collections import Counter
from collections.abc import Iterable
from typing import Literal, NamedTuple

from sqlite_utils import Database

from trapline.store.database import column
from trapline.store.verdicts import OTHER, Verdict, verdicts_of

Kind = Literal["unnamed", "guess", "taught", "model", "person", "skipped"]


class Pile(NamedTuple):
    kind: Kind
    # The name that its catches have, or are guessed to have.
    label: str = ""

    def __str__(self) -> str:
        return f"{self.kind}:{self.label}"


class Tile(NamedTuple):
    catch_id: str
    label: str | None
    guess: str | None
    # The longer side of its box.
    side_px: float
    mm_per_px: float | None
    # Its label comes from teaching, and no person has confirmed it.
    is_taught: bool
    verdict: Verdict

    @property
    def proposal(self) -> str | None:
        """Return the trap's guess or taught name, unless a person has answered it."""
        name = self.label if self.is_taught else self.guess
        return None if self.verdict.name or name in self.verdict.rejected else name


_SIDE = "max(xmax - xmin, ymax - ymin, 1)"
_ON_CARD = "coalesce(card_id = :card, 1)"
_NOT_NAMED = "one.id NOT IN (SELECT catch_id FROM corrections)"
_OPEN = f"{_NOT_NAMED} AND one.id NOT IN skips"
_GUESSED = "label IS NULL AND guess NOT NULL AND (one.id, guess) NOT IN rejections"
_IS_TAUGHT = "EXISTS (SELECT 1 FROM taught_names WHERE catch_id = one.id AND label = one.label)"
_CARDS = "real_cards CROSS JOIN catches AS one ON card_id = real_cards.id"
_NAMED = "corrections CROSS JOIN real_catches AS one ON one.id = corrections.catch_id"
_TAUGHT = "(SELECT catch_id FROM taught_names) CROSS JOIN real_catches AS one ON one.id = catch_id"
_SKIPPED = "skips CROSS JOIN real_catches AS one ON one.id = skips.catch_id"
# Each kind's source, its condition, and the column by which it is newest.
_PILES: dict[Kind, tuple[str, str, str]] = {
    "unnamed": (_CARDS, f"label IS NULL AND {_OPEN}", "number"),
    "guess": (_CARDS, f"{_GUESSED} AND guess = :label AND {_OPEN}", "number"),
    "taught": (_TAUGHT, f"label = :label AND {_IS_TAUGHT} AND {_OPEN}", "position"),
    "model": (_CARDS, f"label = :label AND NOT {_IS_TAUGHT} AND {_OPEN}", "number"),
    "person": (_NAMED, "coalesce(label, :other) = :label", "time"),
    "skipped": (_SKIPPED, "1", "position"),
}


def pile_sizes(db: Database, card_id: str | None = None) -> dict[Pile, int]:
    """Count the catches in each pile that has any, on one card or on all."""

    def count(source: str, where: str = "1", by: str = "label") -> Counter[str | None]:
        # Card by card is the order of the index, and so needs no sorting.
        query = (
            f"SELECT name, sum(number) FROM (SELECT {by} AS name, count(*) AS number FROM {source} "
            f"WHERE {where} GROUP BY card_id, name HAVING {_ON_CARD}) GROUP BY name"
        )
        return Counter(dict(db.execute(query, {"card": card_id})))

    named, skipped = count(_NAMED), count(_SKIPPED)
    taught = count(_TAUGHT, f"{_IS_TAUGHT} AND {_OPEN}")
    # Counting these directly would read every catch.
    unreviewed = count("real_catches") - named - skipped - taught
    by_kind: dict[Kind, Counter[str | None]] = {
        "guess": count(_CARDS, f"{_GUESSED} AND {_OPEN}", by="guess"),
        "taught": taught,
        "model": unreviewed,
        "person": named,
    }
    sizes = {Pile("unnamed"): unreviewed.pop(None, 0), Pile("skipped"): skipped.total()}
    for kind, numbers in by_kind.items():
        sizes |= {Pile(kind, label or OTHER): number for label, number in numbers.items()}
    return {pile: number for pile, number in sizes.items() if number}


def newest_pictured(db: Database, pile: Pile, card_id: str | None, limit: int) -> list[str]:
    """Return the IDs of a pile's newest catches that have a picture."""
    source, where, order = _PILES[pile.kind]
    query = (
        f"SELECT one.id FROM {source} WHERE {where} AND {_ON_CARD} "
        f"AND one.id IN (SELECT catch_id FROM crops) ORDER BY {order} DESC LIMIT :limit"
    )
    values = {"label": pile.label, "other": OTHER, "card": card_id, "limit": limit}
    return [catch_id for (catch_id,) in db.execute(query, values)]


def proposals_of(db: Database, catch_ids: Iterable[str]) -> dict[str, str]:
    """Return the guess at each of these catches that has one which nobody has turned down."""
    query = (
        "SELECT one.id, guess FROM json_each(?) CROSS JOIN catches AS one ON one.id = value "
        f"WHERE {_GUESSED} AND {_OPEN}"
    )
    return dict(db.execute(query, [json.dumps(list(catch_ids))]))


def taught_on(db: Database, card_id: str) -> set[str]:
    """Return a card's catches that teaching has named, and no person has checked."""
    query = f"SELECT one.id FROM {_TAUGHT} WHERE card_id = ? AND {_IS_TAUGHT} AND {_NOT_NAMED}"
    return set(column(db, query, card_id))


def sides_of(db: Database, catch_ids: Iterable[str]) -> list[float]:
    query = f"SELECT {_SIDE} FROM json_each(?) CROSS JOIN catches AS one ON one.id = value"
    return column(db, query, json.dumps(list(catch_ids)))


def tiles_of(db: Database, catch_ids: Iterable[str]) -> dict[str, Tile]:
    """Describe each of these catches that is in the ledger."""
    verdicts = verdicts_of(db, catch_ids)
    rows = db.execute(
        "SELECT one.id, label, iif(label IS NULL, guess, NULL), "
        f"{_SIDE}, mm_per_px, {_IS_TAUGHT} AND {_NOT_NAMED} "
        "FROM json_each(?) CROSS JOIN catches AS one ON one.id = value "
        "LEFT JOIN crops ON catch_id = one.id",
        [json.dumps(list(verdicts))],
    )
    return {row[0]: Tile._make((*row, verdicts[row[0]])) for row in rows}
