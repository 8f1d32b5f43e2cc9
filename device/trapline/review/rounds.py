"""Lay a pile out in groups and pages. The layout is then kept, whatever is named meanwhile."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
from sqlite_utils import Database

from trapline.review.teaching import most_instructive
from trapline.store.features import features_of
from trapline.store.piles import Pile, newest_pictured, pile_sizes, proposals_of, sides_of
from trapline.vision.likeness import group_alike
from trapline.vision.teaching.features import WIDTH

# A phone shows this many together with the buttons.
GROUP_SIZE = 16
# Older ones come up as these are named, or by choosing their card.
AT_ONCE = 2000
INSTRUCTIVE = 8
_CROPS_A_PAGE, _GROUPS_A_PAGE = 80, 16


class Group(NamedTuple):
    catch_ids: list[str]
    # What the trap took them all for, when the round began.
    guess: str | None = None
    why: Literal["alike", "odd", "instructive"] = "alike"


@dataclass(frozen=True)
class Round:
    # There is at least one, which may be empty.
    pages: list[list[Group]]
    # Of every pile, when the round began.
    sizes: dict[Pile, int]

    @cached_property
    def page_numbers(self) -> dict[str, int]:
        """Map each catch, in the round's order, to the number of its page."""
        return {
            catch_id: number
            for number, page in enumerate(self.pages, 1)
            for group in page
            for catch_id in group.catch_ids
        }


def begin_round(db: Database, pile: Pile, card_id: str | None) -> Round:
    """Put first what would teach a guessed species most, and then what the trap has guessed at."""
    first = most_instructive(db, pile.label, INSTRUCTIVE) if pile.kind == "guess" else []
    catch_ids = [one for one in newest_pictured(db, pile, card_id, AT_ONCE) if one not in first]
    proposals, by_guess = proposals_of(db, catch_ids), defaultdict(list)
    for catch_id in catch_ids:
        by_guess[proposals.get(catch_id)].append(catch_id)
    groups = [Group(first, pile.label, "instructive")] if first else []
    for guess in sorted(by_guess, key=lambda guess: (guess is None, -len(by_guess[guess]))):
        groups += _grouped(db, by_guess[guess], guess)
    return Round(_paged(groups), pile_sizes(db, card_id))


def _grouped(db: Database, catch_ids: list[str], guess: str | None) -> list[Group]:
    """Put look-alikes together. Those that are like no other share the last groups."""
    # One that the trap has yet to describe is grouped by its size alone.
    known, blank = features_of(db, catch_ids), np.zeros(WIDTH, np.float32)
    features = np.stack([known.get(one, blank) for one in catch_ids])
    groups = group_alike(features, np.array(sides_of(db, catch_ids)), GROUP_SIZE)
    alike = [[catch_ids[row] for row in rows] for rows in groups]
    odd = [one[0] for one in alike if len(one) == 1]
    return [Group(one, guess) for one in alike if len(one) > 1] + [
        Group(odd[start:][:GROUP_SIZE], guess, "odd") for start in range(0, len(odd), GROUP_SIZE)
    ]


def _paged(groups: list[Group]) -> list[list[Group]]:
    pages: list[list[Group]] = [[]]
    for group in groups:
        crops = sum(len(one.catch_ids) for one in (*pages[-1], group))
        if crops > _CROPS_A_PAGE or len(pages[-1]) == _GROUPS_A_PAGE:
            pages.append([])
        pages[-1].append(group)
    return pages
