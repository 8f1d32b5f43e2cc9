"""Box geometry: overlap, merging duplicates, and one-to-one matching."""

import numpy as np

from trapline.arrays import Boxes, Floats, Indices, Mask
from trapline.vision.pairs import close_pairs


def sides(boxes: Boxes) -> tuple[Floats, Floats]:
    """Return widths and heights. NumPy is several times as fast by columns as by short rows."""
    return boxes[..., 2] - boxes[..., 0], boxes[..., 3] - boxes[..., 1]


def areas(boxes: Boxes) -> Floats:
    return np.multiply(*sides(boxes))


def lengths(boxes: Boxes) -> Floats:
    """The longer side."""
    return np.maximum(*sides(boxes))


def diagonals(boxes: Boxes) -> Floats:
    return np.hypot(*sides(boxes))


def centres(boxes: Boxes) -> Floats:
    return (boxes[..., :2] + boxes[..., 2:]) / 2


def bounds(points: Floats) -> Boxes:
    return np.concatenate([points.min(axis=-2), points.max(axis=-2)], axis=-1)


def reading_order(boxes: Boxes) -> Indices:
    return np.lexsort((boxes[:, 0], boxes[:, 1]))


def intersection(first: Boxes, second: Boxes) -> Floats:
    """Shared area, with NumPy's broadcasting."""
    width, height = (
        np.minimum(first[..., high], second[..., high])
        - np.maximum(first[..., low], second[..., low])
        for low, high in ((0, 2), (1, 3))
    )
    return np.maximum(width, 0) * np.maximum(height, 0)


def iou(first: Boxes, second: Boxes) -> Floats:
    shared = intersection(first, second)
    return shared / np.maximum(areas(first) + areas(second) - shared, 1e-9)


def contains(boxes: Boxes, points: Floats) -> Mask:
    x, y = points[..., 0], points[..., 1]
    is_level = (boxes[..., 1] <= y) & (y <= boxes[..., 3])
    return np.asarray(is_level & (boxes[..., 0] <= x) & (x <= boxes[..., 2]))


SAME_IOU = 0.5
# A box this far inside another, and not much smaller, is a part of the same insect.
PART_INSIDE = 0.8
PART_MIN_IOU = 0.2


def merge_duplicates(boxes: Boxes, scores: Floats) -> tuple[Boxes, Floats]:
    """Reduce each cluster to its best score and its score-weighted box, best first."""
    order = np.lexsort((boxes[:, 0], -scores))
    boxes, scores = boxes[order].astype(np.float32), scores[order].astype(np.float32)
    # The box that each is averaged into, or -1 for a part. A cluster's best is its own leader.
    leaders, is_free = np.arange(len(boxes)), np.ones(len(boxes), bool)
    for better, worse in close_pairs(centres(boxes), _reaches(boxes), is_free):
        first, second = boxes.take(better, 0), boxes.take(worse, 0)
        shared, sizes = intersection(first, second), (areas(first), areas(second))
        overlap = shared / np.maximum(sizes[0] + sizes[1] - shared, 1e-9)
        is_part = (shared > PART_INSIDE * np.minimum(*sizes)) & (overlap > PART_MIN_IOU)
        linked = np.flatnonzero(is_part | (overlap > SAME_IOU))
        taken = linked[_claims(better[linked], worse[linked], is_free)]
        is_free[worse[taken]] = False
        leaders[worse[taken]] = np.where(overlap[taken] > SAME_IOU, better[taken], -1)
    weights = scores.astype(float) ** 2 * (leaders >= 0)
    *sums, whole = (
        np.bincount(leaders.clip(0), weights * one, len(boxes))[is_free] for one in (*boxes.T, 1)
    )
    return (np.column_stack(sums) / whole[:, None]).astype(np.float32), scores[is_free]


def _reaches(boxes: Boxes) -> Floats:
    """Return how far off, in x and y, the centre of a box can lie that is a duplicate or a part."""
    own = boxes[:, 2:] - boxes[:, :2]
    largest = np.minimum(own / PART_MIN_IOU, own.max(axis=0, initial=0))
    return own / 2 + largest * (0.5 - PART_MIN_IOU)


def _claims(better: Indices, worse: Indices, is_free: Mask) -> list[int]:
    """Return the links by which a free box takes a later one, going through them in order."""
    free, claims = is_free.tolist(), []
    for link, (first, second) in enumerate(zip(better.tolist(), worse.tolist(), strict=True)):
        if free[first] and free[second]:
            free[second] = False
            claims.append(link)
    return claims


def match(affinity: Floats) -> Indices:
    """Pair rows with columns one to one, highest affinity first; zero forbids a pair.

    Returns each row's column, or -1.
    """
    rows, columns = np.nonzero(affinity > 0)
    return match_pairs(rows, columns, affinity[rows, columns], len(affinity))


def match_pairs(rows: Indices, columns: Indices, affinity: Floats, row_count: int) -> Indices:
    """As `match`, for a list of the possible pairs."""
    allowed = np.flatnonzero(affinity > 0)
    rows, columns, partner = rows[allowed], columns[allowed], np.full(row_count, -1)
    # Most pairs have no rival.
    is_alone = (np.bincount(rows)[rows] == 1) & (np.bincount(columns)[columns] == 1)
    partner[rows[is_alone]], taken = columns[is_alone], set()
    rivals = np.flatnonzero(~is_alone)
    order = rivals[np.argsort(-affinity[allowed[rivals]], kind="stable")]
    for row, column in zip(rows[order].tolist(), columns[order].tolist(), strict=True):
        if partner[row] < 0 and column not in taken:
            partner[row] = column
            taken.add(column)
    return partner
