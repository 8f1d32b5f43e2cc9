"""Find every insect in a scan, known or not."""

import itertools
import math

import numpy as np

from trapline.arrays import Boxes, Floats, Pixels
from trapline.errors import PhotoError
from trapline.runners import Runner
from trapline.vision.boxes import bounds, centres, contains, lengths, merge_duplicates
from trapline.vision.scale import GRID_PX, on_grid
from trapline.vision.turn import Turn, standard_turn

MAX_INSECTS = 20_000
# Bounds the network's memory.
TILE_PX = 1280
# Context on each side of a seam. An insect belongs to the tile that holds its centre.
HALO_PX = 128
# Two tiles may place one centre on opposite sides of the seam, so both keep what is close.
SEAM_SLACK_PX = 32
# A box longer than the first may be a piece; the network draws none longer than the second.
LARGE_PX, TOO_LARGE_PX = 160, 250
FAR_SCALE = 0.4
# From afar, handwriting too looks like an insect. With no piece seen up close, it must score more.
_UNAIDED_MARGIN = 0.05
# So may a heap of insects, which it must score far more to replace.
_DISPLACING_MARGIN = 0.2
# A scan is crowded if it has this many small boxes, and one to every square of this side.
_CROWD, _CROWD_SQUARE_PX, _SMALL_PX = 50, 32, 20
NEAR_SCALE = 1.5


def detect(
    runner: Runner,
    scan: Pixels,
    threshold: float,
    photo_size: tuple[int, int],
    turn: Turn | None = None,
    expected: Boxes | None = None,
) -> tuple[Boxes, Floats]:
    """Return boxes in pixels of the photo of that width and height, and their scores.

    Those down to half the threshold are included: they are enough to keep track of an insect.
    `expected` are the boxes that the scan is known to hold, in its own pixels.
    """
    # A network's scores shift a little when its input turns, which tips doubtful insects.
    turn = standard_turn(scan) if turn is None else turn
    turned = turn.pixels(scan)
    if not (is_crowded := expected is not None and _is_crowded(scan, expected)):
        boxes, scores = _detect_all_sizes(runner, turned, threshold)
    if is_crowded or _is_crowded(scan, boxes):
        # The network answers once in 8 pixels, so neighbours that lie nearly as close get lost.
        scan = on_grid(scan, NEAR_SCALE)
        turned = turn.pixels(scan)
        boxes, scores = _detect_all_sizes(runner, turned, threshold)
    if (scores >= threshold).sum() > MAX_INSECTS:
        raise PhotoError(f"too crowded: the limit is {MAX_INSECTS:,} insects a card")
    corners = turn.inverse().points(boxes.reshape(-1, 2, 2), turned.shape[1::-1])
    boxes = bounds((corners * photo_size / scan.shape[1::-1]).clip(0, photo_size))
    in_view = (boxes[:, 2:] - boxes[:, :2]).min(axis=1) >= 1
    return boxes[in_view], scores[in_view]


def _is_crowded(scan: Pixels, boxes: Boxes) -> bool:
    squares = scan.shape[0] * scan.shape[1] / _CROWD_SQUARE_PX**2
    return bool((lengths(boxes) < _SMALL_PX).sum() > max(_CROWD, squares))


def _detect_all_sizes(
    runner: Runner, scan: Pixels, threshold: float, is_far: bool = False
) -> tuple[Boxes, Floats]:
    """An insect too large for the network comes out in pieces, or not at all.

    From further away it is whole.
    """
    boxes, scores = _detect_by_tile(runner, scan, threshold)
    suspects = boxes[lengths(boxes) > LARGE_PX]
    if not len(suspects) and (is_far or min(scan.shape[:2]) <= TOO_LARGE_PX):
        return boxes, scores
    far = on_grid(scan, FAR_SCALE)
    wholes, whole_scores = _detect_all_sizes(runner, far, threshold, is_far=True)
    wholes = wholes * np.tile(np.divide(scan.shape[1::-1], far.shape[1::-1]), 2)
    explains = contains(wholes[:, None], centres(suspects)[None]).any(axis=1)
    # Gnats between a moth's legs are insects of their own.
    pieces = contains(wholes[:, None], centres(boxes)[None]) & (
        lengths(boxes) > lengths(wholes)[:, None] / 8
    )
    # One that the network could have drawn up close is taken only where it drew nothing.
    displaces = (pieces & (scores >= threshold)).any(axis=1)
    shortest = np.where(displaces, TOO_LARGE_PX, LARGE_PX)
    needs = threshold + np.select([explains, displaces], [0, _DISPLACING_MARGIN], _UNAIDED_MARGIN)
    kept = (lengths(wholes) > shortest) & (whole_scores >= needs)
    wholes, whole_scores, free = wholes[kept], whole_scores[kept], ~pieces[kept].any(axis=0)
    return np.concatenate([boxes[free], wholes]), np.concatenate([scores[free], whole_scores])


def _detect_by_tile(runner: Runner, scan: Pixels, threshold: float) -> tuple[Boxes, Floats]:
    height, width = scan.shape[:2]
    found = []
    for (top, bottom), (left, right) in itertools.product(_spans(height), _spans(width)):
        x, y = max(0, left - HALO_PX), max(0, top - HALO_PX)
        tile = scan[y : bottom + HALO_PX, x : right + HALO_PX]
        boxes, scores = _decode(runner(tile[None])[0], threshold)
        boxes += (x, y, x, y)
        own = np.array([left, top, right, bottom]) + SEAM_SLACK_PX * np.array([-1, -1, 1, 1])
        kept = contains(own, centres(boxes))
        found.append((boxes[kept], scores[kept]))
    return merge_duplicates(*map(np.concatenate, zip(*found, strict=True)))


def _spans(length: int) -> list[tuple[int, int]]:
    """Cut a side into equal parts on the grid, each fitting a tile along with its halos."""
    parts = max(1, math.ceil((length - 2 * HALO_PX) / (TILE_PX - 2 * HALO_PX)))
    inner = np.linspace(HALO_PX, length - HALO_PX, parts + 1)[1:-1]
    cuts = [0, *(round(cut / GRID_PX) * GRID_PX for cut in inner), length]
    return list(itertools.pairwise(cuts))


def _decode(output: Floats, threshold: float) -> tuple[Boxes, Floats]:
    """Read YOLO's raw rows: centre x, centre y, width, height and score for each anchor."""
    rows = output[:, output[4] >= threshold / 2].T
    # A head that regresses its sides directly can turn a box inside out.
    rows = rows[(rows[:, 2:4] > 0).all(axis=1)]
    middle, half = rows[:, :2], rows[:, 2:4] / 2
    return merge_duplicates(np.hstack([middle - half, middle + half]), rows[:, 4])
