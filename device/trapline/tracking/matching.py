"""Pair known insects with sightings."""

import numpy as np
from scipy.spatial import KDTree

from trapline.arrays import Boxes, Floats, Indices
from trapline.vision.boxes import areas, centres, diagonals, intersection, iou, lengths, match_pairs

# In lengths of its box: how far a stuck insect drags itself between two frames.
STRUGGLE = 3.0
_IN_PLACE_IOU = 0.25
# Of its diagonal, which stays much the same when a long insect turns.
MAX_GROWTH = 1.6
_NEIGHBOURS = 5


def in_place(known: Boxes, seen: Boxes) -> Indices:
    """Return each known box's sighting, or -1."""
    rows, columns = neighbours(known, seen)
    overlap = iou(known[rows], seen[columns])
    return match_pairs(rows, columns, overlap * (overlap > _IN_PLACE_IOU), len(known))


def nearby(known: Boxes, seen: Boxes, reach: float = STRUGGLE) -> Indices:
    """Return each known box's sighting of about its size, within `reach` lengths, or -1."""
    rows, columns = neighbours(known, seen)
    first, second = known[rows], seen[columns]
    growth = np.abs(np.log(diagonals(first) / diagonals(second)))
    away = np.linalg.norm(centres(first) - centres(second), axis=1)
    away /= reach * np.maximum(lengths(first), lengths(second))
    allowed = (away < 1) & (growth < np.log(MAX_GROWTH))
    return match_pairs(rows, columns, allowed / (1 + away + growth), len(known))


def nearby_among(known: Boxes, seen: Boxes, free: Indices, reach: float = STRUGGLE) -> Indices:
    """As `nearby`, where only some of the sightings may be taken."""
    return np.append(free, -1)[nearby(known, seen[free], reach)]


def share_inside(boxes: Boxes, others: Boxes, of_others: bool = False) -> Floats:
    """The most that each box shares with any other, as a share of itself or of that other."""
    rows, columns = neighbours(boxes, others)
    shares, whole = np.zeros(len(boxes)), areas(others[columns] if of_others else boxes[rows])
    np.maximum.at(shares, rows, intersection(boxes[rows], others[columns]) / whole)
    return shares


def neighbours(first: Boxes, second: Boxes) -> tuple[Indices, Indices]:
    """List each of the first with its nearest few of the second, so that work grows linearly."""
    count = min(_NEIGHBOURS, len(second))
    if not count or not len(first):
        return np.zeros(0, int), np.zeros(0, int)
    columns = KDTree(centres(second), balanced_tree=False).query(centres(first), count)[1]
    return np.arange(len(first)).repeat(count), np.ravel(columns)
