"""Lay a hand-held photo of a card over another, whatever their angle, distance and way up."""

from collections.abc import Iterator

import cv2
import numpy as np
from scipy.interpolate import RBFInterpolator

from trapline.arrays import Boxes, Floats, Pixels
from trapline.tracking.matching import JITTER_PX, MANY, STRUGGLE, nearby
from trapline.tracking.pattern import Agreement, Pattern
from trapline.vision.boxes import centres
from trapline.vision.outline import Outline, area, cut, four_sides, hull, rectangle
from trapline.vision.pose import Pose, fit, is_plausible, move_boxes, points_needed, shift, warp

# The share of the earlier insects that must be in their places, beyond what luck would give.
_KEPT = 0.5
# A card is known for sure only if luck would not match it once in this many tries of a pose.
_TRIES = 10_000
# A card curls smoothly: over about this share of its length, which this many cells can follow.
_CURL_SPAN, _CURL_CELLS = 0.35, 32
_CURL_STIFFNESS, _CURL_POINTS = 0.1, 200


def is_sure(found: Agreement) -> bool:
    return found.convinces(_TRIES, _KEPT)


def best_fit(known: Boxes, pattern: Pattern, old: Outline, new: Outline) -> Agreement | None:
    """Find the known insects among a photo's, given the card's outline in both photos."""
    if not (len(known) and len(pattern.seen)):
        return None
    best = None
    for pose in _poses(known, pattern, old, new):
        if is_sure(found := _tightened(known, pattern, pose)):
            return found
        # Its insects may be too few for a proof, or many of them may have gone or moved.
        struggled = pattern.agreement(known, found.pose, STRUGGLE, found.given)
        is_possible = found.kept >= _KEPT or found.convinces() or struggled.convinces(kept=_KEPT)
        if is_possible and (best is None or found.matched > best.matched):
            best = found
    return best


def laid_over(boxes: Boxes, ink: Pixels, pose: Pose, pattern: Pattern) -> tuple[Boxes, Pixels]:
    """Move an earlier photo's boxes and ink into a new one, allowing for the card's curl."""
    flat = boxes = move_boxes(boxes, pose)
    ink, size, curl = warp(ink, pose, pattern.size), pattern.size, None
    # The second round pairs the insects that the first has brought near enough.
    for _ in range(2):
        partner = nearby(boxes, pattern.seen, 1)
        rows = np.flatnonzero(partner >= 0)
        if len(rows := rows[:: 1 + len(rows) // _CURL_POINTS]) <= MANY:
            break
        curl = RBFInterpolator(
            centres(flat[rows]),
            centres(pattern.seen[partner[rows]]) - centres(flat[rows]),
            smoothing=_CURL_STIFFNESS,
            kernel="gaussian",
            epsilon=1 / (_CURL_SPAN * max(size)),
            degree=-1,
        )
        boxes = flat + np.tile(curl(centres(flat)), 2)
    if curl is None:
        return boxes, ink
    cells = (_grid((_CURL_CELLS, _CURL_CELLS)) + 0.5) / _CURL_CELLS * size
    steps = curl(cells.reshape(-1, 2)).reshape(cells.shape).astype(np.float32)
    sources = _grid(size) - cv2.resize(steps, size)
    return boxes, cv2.remap(ink, sources[..., 0], sources[..., 1], cv2.INTER_LINEAR)


def _grid(size: tuple[int, int]) -> Floats:
    """Return the x and y of every pixel of a picture."""
    return np.dstack(np.meshgrid(*(np.arange(side, dtype=np.float32) for side in size)))


def _poses(known: Boxes, pattern: Pattern, old: Outline, new: Outline) -> Iterator[Pose]:
    """Yield poses, cheapest first: corner on corner in each way, and then the search's."""
    by_corners = _corner_on_corner(old, new)
    yield from sorted(by_corners, key=lambda pose: -pattern.agreement(known, pose, 1).matched)
    # Corners mislead where a photo shows only a part of the card, so the search starts afresh.
    if (pose := pattern.find(known, shift(0, 0, np.sqrt(area(new) / area(old))))) is not None:
        yield pose


def _corner_on_corner(old: Outline, new: Outline) -> list[Pose]:
    first, second = _four_corners(old), _four_corners(new)
    if not len(first) == len(second) == 4:
        return []
    poses = (cv2.getPerspectiveTransform(first, np.roll(second, turn, 0)) for turn in range(4))
    return [pose for pose in poses if is_plausible(pose, old)]


def _four_corners(outline: Outline) -> Floats:
    """Return a card's corners, with any that the photo's edge cuts off."""
    low, high = outline.min(axis=0), outline.max(axis=0)
    around = rectangle(*(2 * low - high), *(2 * high - low))
    return hull(cut(around, four_sides(outline, around))).astype(np.float32)


def _tightened(known: Boxes, pattern: Pattern, pose: Pose) -> Agreement:
    """Refit a pose to the insects that it brings near their partners, if that helps."""
    best = pattern.agreement(known, pose)
    for reach in (STRUGGLE, 1):
        moved = move_boxes(known, best.pose)
        partner = nearby(moved, pattern.seen, reach)
        pairs = centres(moved[partner >= 0]), centres(pattern.seen[partner[partner >= 0]])
        nudge, _ = fit(*pairs, JITTER_PX)
        found = pattern.agreement(known, nudge @ best.pose, given=points_needed(nudge))
        if found.matched > best.matched:
            best = found
    return best
