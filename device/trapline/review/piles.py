"""The catches that Review lays out: which they are, and in what groups."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from sqlite_utils import Database

from trapline.store.corrections import count_by_namer, newest_pictured
from trapline.vision.likeness import TRAITS, group_alike

# One tap names no more than a phone shows together with the buttons.
GROUP_SIZE = 16
# The newest are grouped. Older ones come up as these are named, or by choosing their card.
_AT_ONCE = 3000
_CROPS_A_PAGE, _GROUPS_A_PAGE = 64, 12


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
class PilePage:
    groups: list[list[Tile]]
    page: int
    pages: int
    is_cut_short: bool


def pile_sizes(db: Database, card_id: str | None) -> dict[Pile, int]:
    by_model, named = count_by_namer(db, card_id)
    return {
        Pile(label, by_person, card_id): number
        for by_person, sizes in ((False, {None: 0} | by_model), (True, named))
        for label, number in sizes.items()
        if number or label is None
    }


def page_of(db: Database, pile: Pile, page: int) -> PilePage:
    rows = newest_pictured(db, *pile, _AT_ONCE)
    traits = np.frombuffer(b"".join(row[0] for row in rows), "<f4").reshape(-1, TRAITS)
    pages: list[list[Any]] = [[]]
    for group in group_alike(traits, GROUP_SIZE):
        crops = sum(map(len, pages[-1])) + len(group)
        if crops > _CROPS_A_PAGE or len(pages[-1]) == _GROUPS_A_PAGE:
            pages.append([])
        pages[-1].append(group)
    page = min(max(page, 1), len(pages))
    groups = [[Tile(*rows[row][1:]) for row in group] for group in pages[page - 1]]
    return PilePage(groups, page, len(pages), len(rows) == _AT_ONCE)
