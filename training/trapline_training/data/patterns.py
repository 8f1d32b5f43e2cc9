"""Find the photos that show one card, by the pattern of its insects, however the card was moved."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree
from scipy.special import bdtrc

from trapline.arrays import Boxes, Floats, Indices
from trapline.vision.boxes import centres, lengths

# An insect and its nearest neighbours make a shape that no shift, turn or zoom changes. Shapes are
# looked up by the first number of neighbours, and ranked by the second.
_NEIGHBOURS, _AROUND = 4, 8
# Two shapes are alike within this share of their size.
_ALIKE = 0.15
# So many of a card's shapes are looked up, each gets so many likes, and the best few are tried.
_SOUGHT, _LIKES, _TRIED = 100, 5, 12
# Two labels of one insect lie within this share of its length.
_SAME_SPOT = 0.4
# While a fit grows, it may miss an insect by this share of its distance from where it began.
_SKEW = 0.06
# Two photos of a card share this much of the emptier one's insects, at these odds against luck.
_LEAST_SHARED, _MOST_LUCK = 0.5, 1e-8
_SHIFTS = 24


class _Card(NamedTuple):
    spots: Floats
    tree: KDTree
    reach: float
    # Each insect's row, and then its neighbours', nearest first.
    clusters: Indices


def same_patterns(box_lists: Sequence[Boxes]) -> set[tuple[int, int]]:
    """Return the pairs of photos whose boxes lie in one pattern, the lower index first."""
    cards = {n: _card(boxes) for n, boxes in enumerate(box_lists) if len(boxes) > _AROUND}
    if len(cards) < 2:
        return set()
    shapes = np.concatenate([_shapes(card) for card in cards.values()])
    clusters = np.concatenate([card.clusters[:, : _NEIGHBOURS + 1] for card in cards.values()])
    owners = np.repeat(list(cards), [len(card.spots) for card in cards.values()])
    tree, pairs = KDTree(_keys(shapes)), set[tuple[int, int]]()
    for number, card in cards.items():
        own = np.arange(*np.searchsorted(owners, [number, number + 1]))
        own = own[:: -(-len(own) // _SOUGHT)]
        # Some sets hold mirrored copies.
        sought, own = np.concatenate([shapes[own], shapes[own].conj()]), np.tile(own, 2)
        found = tree.query(_keys(sought), _LIKES, distance_upper_bound=_ALIKE)[1]
        rows, columns = np.nonzero(np.append(owners, number)[found] != number)
        likes = found[rows, columns]
        misses = np.abs(sought[rows, :, None] - shapes[likes, None, :]).min(axis=2)
        for best in np.argsort(misses.clip(max=2 * _ALIKE).sum(axis=1))[:_TRIED]:
            other = int(owners[likes[best]])
            if _agree(card, clusters[own[rows[best]]], cards[other], clusters[likes[best]]):
                pairs.add((min(number, other), max(number, other)))
    return pairs


def _card(boxes: Boxes) -> _Card:
    tree = KDTree(spots := centres(boxes))
    reach = _SAME_SPOT * float(np.median(lengths(boxes)))
    return _Card(spots, tree, reach, tree.query(spots, _AROUND + 1)[1])


def _shapes(card: _Card) -> Floats:
    """Return the steps from each insect to its neighbours, as complex multiples of one of them."""
    points = (card.spots @ (1, 1j))[card.clusters]
    steps = points[:, 1:] - points[:, :1]
    unit = steps[:, _NEIGHBOURS - 1, None]
    return steps / np.where(unit == 0, 1, unit)


def _keys(shapes: Floats) -> Floats:
    nearest = shapes[:, : _NEIGHBOURS - 1]
    return np.hstack([nearest.real, nearest.imag])


def _agree(card: _Card, own: Indices, other: _Card, theirs: Indices) -> bool:
    """Lay one cluster on the other, fit ever more insects around it, and judge the whole fit."""
    source, first = np.column_stack([card.spots, np.ones(len(card.spots))]), own[0]
    outwards = np.argsort(np.linalg.norm(card.spots - card.spots[first], axis=1))
    count = len(own)
    while True:
        moved = source @ np.linalg.lstsq(source[own], other.spots[theirs], rcond=None)[0]
        if count >= 2 * len(source):
            break
        near = outwards[: (count := 2 * count)]
        miss, partners = other.tree.query(moved[near])
        fits = miss < other.reach + _SKEW * np.linalg.norm(moved[near] - moved[first], axis=1)
        own, theirs = near[fits], partners[fits]
        if len(own) <= _NEIGHBOURS:
            return False
    miss, partners = other.tree.query(moved)
    shared = len(set(partners[miss < other.reach].tolist()))
    if shared < _LEAST_SHARED * min(len(card.spots), len(other.spots)):
        return False
    given = _NEIGHBOURS + 1
    luck = bdtrc(shared - given - 1, len(moved) - given, _chance(moved, other))
    return shared > given and luck < _MOST_LUCK


def _chance(spots: Floats, card: _Card) -> float:
    """Return the odds that a spot meets one of the card's insects by luck."""
    steps = card.spots[card.clusters[:, 1]] - card.spots
    # Insects gather, so the odds come from how closely they lie, and not from the card's area.
    spacing = max(float(np.median(np.linalg.norm(steps, axis=1))), 1e-6)
    scattered = 1 - 0.5 ** ((card.reach / spacing) ** 2)
    # Insects in rows also meet once they are shifted by a neighbour's step. One pair always does.
    met = card.tree.query(spots + steps[:_SHIFTS, None])[0] < card.reach
    return max(scattered, (float(met.sum(axis=1).mean()) - 1) / len(spots))
