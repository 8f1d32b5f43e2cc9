"""Box geometry: overlap, merging duplicates, and one-to-one matching."""

import numpy as np

from trapline.arrays import Boxes, Floats, Indices, Mask


def areas(boxes: Boxes) -> Floats:
    return (boxes[..., 2] - boxes[..., 0]) * (boxes[..., 3] - boxes[..., 1])


def lengths(boxes: Boxes) -> Floats:
    """The longer side."""
    return (boxes[..., 2:] - boxes[..., :2]).max(axis=-1)


def diagonals(boxes: Boxes) -> Floats:
    return np.linalg.norm(boxes[..., 2:] - boxes[..., :2], axis=-1)


def centres(boxes: Boxes) -> Floats:
    return (boxes[..., :2] + boxes[..., 2:]) / 2


def bounds(points: Floats) -> Boxes:
    return np.concatenate([points.min(axis=-2), points.max(axis=-2)], axis=-1)


def reading_order(boxes: Boxes) -> Indices:
    return np.lexsort((boxes[:, 0], boxes[:, 1]))


def intersection(first: Boxes, second: Boxes) -> Floats:
    """Shared area, with NumPy's broadcasting."""
    sides = np.minimum(first[..., 2:], second[..., 2:]) - np.maximum(
        first[..., :2], second[..., :2]
    )
    return np.maximum(sides[..., 0], 0) * np.maximum(sides[..., 1], 0)


def iou(first: Boxes, second: Boxes) -> Floats:
    shared = intersection(first, second)
    return shared / np.maximum(areas(first) + areas(second) - shared, 1e-9)


def contains(boxes: Boxes, points: Floats) -> Mask:
    return np.asarray(((boxes[..., :2] <= points) & (points <= boxes[..., 2:])).all(axis=-1))


SAME_IOU = 0.5
# A box this far inside another, and not much smaller, is a part of the same insect.
PART_INSIDE = 0.8
PART_MIN_IOU = 0.2


def merge_duplicates(boxes: Boxes, scores: Floats) -> tuple[Boxes, Floats]:
    """Reduce each cluster to its best score and its score-weighted box, best first."""
    by_left = np.argsort(boxes[:, 0], kind="stable")
    boxes, scores = boxes[by_left], scores[by_left]
    lefts, sizes = np.ascontiguousarray(boxes[:, 0]), areas(boxes)
    # Anything further left is too wide to overlap by PART_MIN_IOU.
    starts = np.searchsorted(lefts, lefts - (boxes[:, 2] - lefts) / PART_MIN_IOU)
    ends = np.searchsorted(lefts, boxes[:, 2], side="right")
    free = np.ones(len(boxes), dtype=bool)
    merged, best = [], []
    for index in np.argsort(-scores, kind="stable").tolist():
        if not free[index]:
            continue
        box, strip = boxes[index], slice(starts[index], ends[index])
        level = (boxes[strip, 1] <= box[3]) & (boxes[strip, 3] >= box[1])
        near = starts[index] + np.flatnonzero(free[strip] & level)
        free[index] = False
        if len(near) > 1:
            shared, size, others = intersection(box, boxes[near]), sizes[index], sizes[near]
            overlap = shared / np.maximum(size + others - shared, 1e-9)
            inside = shared > PART_INSIDE * np.minimum(size, others)
            same = near[(overlap > SAME_IOU) | (near == index)]
            free[same] = False
            free[near[inside & (overlap > PART_MIN_IOU)]] = False
            weights = scores[same] ** 2
            box = weights @ boxes[same] / weights.sum()
        merged.append(box)
        best.append(scores[index])
    return np.array(merged, np.float32).reshape(-1, 4), np.array(best, np.float32)


def match(affinity: Floats) -> Indices:
    """Pair rows with columns one to one, highest affinity first; zero forbids a pair.

    Returns each row's column, or -1.
    """
    rows, columns = np.nonzero(affinity > 0)
    return match_pairs(rows, columns, affinity[rows, columns], len(affinity))


def match_pairs(rows: Indices, columns: Indices, affinity: Floats, row_count: int) -> Indices:
    """As `match`, for a list of the possible pairs."""
    allowed = np.flatnonzero(affinity > 0)
    order = allowed[np.argsort(-affinity[allowed], kind="stable")]
    partner, taken = [-1] * row_count, set()
    for row, column in zip(rows[order].tolist(), columns[order].tolist(), strict=True):
        if partner[row] < 0 and column not in taken:
            partner[row] = column
            taken.add(column)
    return np.array(partner, int)
