"""Pair known insects with sightings."""

from typing import TYPE_CHECKING

import numpy as np

from trapline.arrays import Boxes, Floats, Indices, Mask
from trapline.vision.boxes import areas, centres, diagonals, intersection, iou, lengths, match_pairs

if TYPE_CHECKING:
    from scipy.spatial import KDTree

# So many insects do not all leave, or land, between two frames by chance.
MANY = 3
# In lengths of its box: how far a stuck insect drags itself between two frames.
STRUGGLE = 3.0
# Of its diagonal, which stays much the same when a long insect turns.
MAX_GROWTH = 1.6
# How far the middle of any box wanders, in pixels of the maps.
JITTER_PX = 2.0
_IN_PLACE_IOU = 0.25
_NEIGHBOURS = 5


def in_place(known: Boxes, seen: Boxes) -> Indices:
    """Return each known box's sighting, or -1."""
    rows, columns = neighbours(known, seen)
    overlap = iou(known.take(rows, 0), seen.take(columns, 0))
    return match_pairs(rows, columns, overlap * (overlap > _IN_PLACE_IOU), len(known))


def nearby(known: Boxes, seen: Boxes, reach: float = STRUGGLE) -> Indices:
    """Return each known box's sighting of about its size, within `reach` lengths, or -1."""
    rows, columns = neighbours(known, seen)
    first, second = known.take(rows, 0), seen.take(columns, 0)
    away = np.hypot(*(centres(first) - centres(second)).T)
    away /= JITTER_PX + reach * lengths(first)
    growth = growth_of(first, second)
    return match_pairs(rows, columns, ((away < 1) & (growth < 1)) / (1 + away + growth), len(known))


def is_unpaired(number: int, partner: Indices) -> Mask:
    """Say of each of that many sightings whether it is nobody's partner."""
    return np.asarray(np.bincount(partner + 1, minlength=number + 1)[1:] == 0)


def unpaired(number: int, partner: Indices) -> Indices:
    return np.flatnonzero(is_unpaired(number, partner))


def among(free: Indices, partner: Indices) -> Indices:
    """Turn partners that were chosen among the free sightings into rows of all the sightings."""
    return np.append(free, -1)[partner]


def growth_of(first: Boxes, second: Boxes) -> Floats:
    """Return how much two boxes differ in size, where 1 is too much for one insect."""
    return np.abs(np.log(diagonals(first) / diagonals(second))) / np.log(MAX_GROWTH)


def overlaps(boxes: Boxes, others: Boxes, of_others: bool = False) -> Floats:
    """Return the most that each box shares with any other, as a share of itself or of that one."""
    rows, columns = neighbours(boxes, others)
    shares, whole = np.zeros(len(boxes)), areas(others[columns] if of_others else boxes[rows])
    np.maximum.at(shares, rows, intersection(boxes[rows], others[columns]) / whole)
    return shares


def neighbours(first: Boxes, second: Boxes) -> tuple[Indices, Indices]:
    """List each of the first with its nearest few of the second, so that work grows linearly."""
    count = min(_NEIGHBOURS, len(second))
    if not count or not len(first):
        return np.zeros(0, int), np.zeros(0, int)
    if count == len(second):
        columns = np.tile(np.arange(count), len(first))
    else:
        columns = tree_of(centres(second)).query(centres(first), count)[1]
    return np.arange(len(first)).repeat(count), np.ravel(columns)


def tree_of(points: Floats) -> "KDTree":
    # SciPy takes 40 MB, which the page and most commands have no use for.
    from scipy.spatial import KDTree

    return KDTree(points, balanced_tree=False, compact_nodes=False)
