"""Lay a card's memory over a frame: by its marks, by its insects, or by its shape."""

from collections.abc import Iterator
from itertools import product

import cv2
import numpy as np

from trapline.arrays import Boxes, Pixels
from trapline.tracking.card import TrackedCard
from trapline.tracking.comparison import ALIGNED, EXACT, FADED, Comparison
from trapline.tracking.matching import JITTER_PX, MANY
from trapline.tracking.memory import RESTING_PX
from trapline.tracking.pattern import Pattern
from trapline.vision.boxes import centres
from trapline.vision.maps import filled, spread, value_at
from trapline.vision.pose import (
    Pose,
    corners,
    fit,
    is_plausible,
    move,
    move_boxes,
    points_needed,
    quarter_turns,
    shift,
    travel,
)

# How far a nudge goes, as a share of the frame's width, and how many are tried.
_NUDGE, _NUDGES = 0.06, 10
_PLACE_PX, _UNEXPLAINED = 80, 0.67
_SHAPE_ZOOM = 0.25
# So many insects are enough to show that a crowded card has not moved.
_SAMPLE = 300


def follow(view: Comparison) -> Pose:
    """Correct a view's pose by where the card's marks have gone."""
    if view.in_place > EXACT:
        return view.pose
    half = view.maps.size[0] // 2, view.maps.size[1] // 2
    ink, face = (cv2.resize(image, half) for image in (view.ink * (view.ages == 0), view.face))
    points = cv2.goodFeaturesToTrack(ink, 120, 0.02, 10, mask=filled(face))
    if points is None or len(points) < MANY:
        return view.pose
    points = points.reshape(-1, 2) * 2 + 0.5
    found, tracked, _ = cv2.calcOpticalFlowPyrLK(
        view.ink, view.maps.ink, points, points.copy(), winSize=(17, 17), maxLevel=3
    )
    there = value_at(spread(view.maps.ink), found) >= FADED * value_at(view.ink, points)
    there &= tracked.ravel() > 0
    nudge, agree = fit(points[there] + 0.5, found[there] + 0.5, JITTER_PX / 2)
    held = points[there][agree]
    # Marks that lie together may be one insect, struggling.
    places = len(np.unique(held // _PLACE_PX, axis=0))
    if places < 2 * (points_needed(nudge) - 1) or 3 * len(held) < len(points):
        return view.pose
    is_moved = travel(nudge, view.maps.size) > 0.5 and is_plausible(nudge, corners(view.maps.size))
    return nudge @ view.pose if is_moved else view.pose


def refined(card: TrackedCard, view: Comparison) -> Comparison:
    """Return a view whose rough pose the card's marks have made exact, if they can."""
    better = view
    for _ in range(2):
        if (pose := follow(better)) is better.pose:
            break
        better = card.compare(view.maps, pose)
    # Glare and walkers move too, so a move must explain much of what was out of place.
    return better if 1 - better.in_place < _UNEXPLAINED * (1 - view.in_place) else view


def locate(card: TrackedCard, view: Comparison, seen: Boxes) -> tuple[Comparison, bool]:
    """Return the best view of a card, and whether the pattern of its insects is there."""
    pattern = Pattern(seen, view.maps.size, max(1, cv2.countNonZero(view.maps.face)))
    best, best_rank = view, (False, 0.0)
    for pose, is_found in _guesses(card, view, pattern):
        other = view if pose is view.pose else refined(card, card.compare(view.maps, pose))
        is_found = is_found or _are_there(card, other.pose, pattern)
        if is_found and (other.is_aligned or card.rests_in(other)):
            return other, True
        # Without its insects, only print or writing can speak for a pose.
        kept = other.marks_kept(move_boxes(card.boxes, other.pose)) or 0
        rank = is_found, other.in_place if is_found else kept * (kept >= ALIGNED)
        if other is view and not is_found and kept >= ALIGNED:
            return view, False
        if rank > best_rank:
            best, best_rank = other, rank
    return best, best_rank[0]


def _are_there(card: TrackedCard, pose: Pose, pattern: Pattern) -> bool:
    """Even one insect speaks for a pose, if the card has no others and the frame hardly any."""
    known = card.boxes[card.on_card]
    agreement = pattern.agreement(known, pose, given=1)
    are_all_there = agreement.matched == len(known) >= max(1, len(pattern.seen) - MANY)
    return are_all_there or agreement.convinces(tries=_NUDGES)


def _guesses(card: TrackedCard, view: Comparison, pattern: Pattern) -> Iterator[tuple[Pose, bool]]:
    """Yield poses, cheapest first, each with whether the pattern of the insects gave it."""
    known, size = card.boxes[card.on_card], view.maps.size
    in_the_open = value_at(view.intruder, centres(move_boxes(known, view.pose))) == 0
    sample = known[in_the_open][:: 1 + len(known) // _SAMPLE]
    if pattern.agreement(sample, view.pose).convinces(kept=ALIGNED):
        yield view.pose, True
    # A card that swings is nearer to how it hangs at rest than to how it last swung.
    rest = view.maps.placement @ card.rest
    starts = [rest, view.pose] if travel(rest @ np.linalg.inv(view.pose), size) > RESTING_PX else []
    # Those that seemed gone may be the card's true look, if it was mistaken for a bare one.
    for insects, start in product((known, card.boxes[~card.on_card]), starts or [view.pose]):
        if (pose := pattern.find(insects, start)) is not None:
            yield pose, True
    yield view.pose, False
    # A card with too few insects to search by may have swung, or been turned or nudged.
    for start in starts or [view.pose]:
        if (swing := _fit_shape(card.compare(view.maps, start))) is not None:
            yield swing @ start, False
    for turned in quarter_turns(view.pose, size):
        steps = centres(pattern.seen)[:, None] - move(centres(known[:MANY]), turned)
        steps = steps[np.linalg.norm(steps, axis=2) < _NUDGE * max(size)][:_NUDGES]
        poses = [turned, *(shift(x, y) @ turned for x, y in steps)]
        yield max(poses, key=lambda pose: pattern.agreement(known, pose).matched), False


def _fit_shape(view: Comparison) -> Pose | None:
    """Return the change of pose that best lays the card's edges and large marks on the frame's."""

    def shape(ink: Pixels, face: Pixels, blur_px: int) -> Pixels:
        both = cv2.subtract(face, ink)
        small = cv2.resize(both, None, fx=_SHAPE_ZOOM, fy=_SHAPE_ZOOM, interpolation=cv2.INTER_AREA)
        return cv2.GaussianBlur(small.astype(np.float32), (0, 0), blur_px)

    change = np.eye(3, dtype=np.float32)
    try:
        for blur_px, motion in ((6, cv2.MOTION_AFFINE), (2, cv2.MOTION_HOMOGRAPHY)):
            rows = 2 if motion == cv2.MOTION_AFFINE else 3
            change[:rows] = cv2.findTransformECC(
                shape(view.ink, view.face, blur_px),
                shape(view.maps.ink, view.maps.face, blur_px),
                change[:rows].copy(),
                motion,
                (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 25, 1e-4),
            )[1]
    except cv2.error:
        # This is how it says that the two have nothing in common.
        return None
    pose = shift(0, 0, 1 / _SHAPE_ZOOM) @ change @ shift(0, 0, _SHAPE_ZOOM)
    return pose if is_plausible(pose, corners(view.maps.size)) else None
