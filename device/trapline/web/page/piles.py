"""The catches that Review lays out: which they are, and in what groups."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from sqlite_utils import Database

from trapline.ledger.reviewed import REVIEWED
from trapline.vision.likeness import TRAITS, group_alike

# One tap names no more than a phone shows together with the buttons.
GROUP_SIZE = 16
# The newest are grouped. Older ones come up as these are named, or by choosing their card.
_AT_ONCE = 3000
_CROPS_A_PAGE, _GROUPS_A_PAGE = 64, 12
_UNREVIEWED = (
    "cards CROSS JOIN catches ON card_id = cards.id AND merged_into IS NULL "
    "AND catches.id NOT IN (SELECT catch_id FROM corrections) "
    "LEFT JOIN crops ON crops.catch_id = catches.id"
)


class Pile(NamedTuple):
    # None is the abstentions.
    label: str | None
    by_person: bool
    card_id: str | None


class Tile(NamedTuple):
    catch_id: str
    abstention: str | None
    guess: str | None


@dataclass(frozen=True)
class Spread:
    groups: list[list[Tile]]
    page: int
    pages: int
    is_cut_short: bool


def pile_sizes(db: Database, card_id: str | None) -> dict[Pile, int]:
    """Those by a person are taken from the totals: counting the rest would read every catch."""
    on_card = "merged_into IS NULL AND coalesce(cards.id = ?, 1) GROUP BY label"
    totals, named = (
        dict(
            db.execute(f"SELECT label, count(*) FROM {source} AND {on_card}", [card_id]).fetchall()
        )
        for source in (
            "catches CROSS JOIN cards ON card_id = cards.id",
            "corrections CROSS JOIN catches ON catches.id = catch_id "
            "CROSS JOIN cards ON card_id = cards.id",
        )
    )
    by_model = {label: number - named.get(label, 0) for label, number in totals.items()}
    return {
        Pile(label, by_person, card_id): number
        for by_person, sizes in ((False, {None: 0} | by_model), (True, named))
        for label, number in sizes.items()
        if number or label is None
    }


def spread(db: Database, pile: Pile, page: int) -> Spread:
    source, order = (REVIEWED, "time") if pile.by_person else (_UNREVIEWED, "number")
    rows = db.execute(
        f"SELECT traits, catches.id, abstention, iif(label IS NULL, guess, NULL) FROM {source} "
        "WHERE label IS ? AND coalesce(cards.id = ?, 1) AND traits IS NOT NULL "
        f"ORDER BY {order} DESC LIMIT ?",
        [pile.label, pile.card_id, _AT_ONCE],
    ).fetchall()
    traits = np.frombuffer(b"".join(row[0] for row in rows), "<f4").reshape(-1, TRAITS)
    pages: list[list[Any]] = [[]]
    for group in group_alike(traits, GROUP_SIZE):
        crops = sum(map(len, pages[-1])) + len(group)
        if crops > _CROPS_A_PAGE or len(pages[-1]) == _GROUPS_A_PAGE:
            pages.append([])
        pages[-1].append(group)
    page = min(max(page, 1), len(pages))
    groups = [[Tile(*rows[row][1:]) for row in group] for group in pages[page - 1]]
    return Spread(groups, page, len(pages), len(rows) == _AT_ONCE)


def last_named(db: Database) -> tuple[str, list[str]] | None:
    """The label of the latest tap, and its catches."""
    rows = db.execute(
        f"SELECT label, catches.id FROM {REVIEWED} "
        "WHERE time = (SELECT time FROM corrections ORDER BY rowid DESC LIMIT 1)"
    ).fetchall()
    return (rows[0][0], [catch_id for _, catch_id in rows]) if rows else None
