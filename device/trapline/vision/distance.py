"""Judge whether a card has enough pixels to show its smallest insects."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from trapline.arrays import Boxes, Pixels
from trapline.vision.boxes import lengths
from trapline.vision.framing import Framing
from trapline.vision.maps import window
from trapline.vision.outline import area, filled, holds, rectangle
from trapline.vision.ranks import quantile
from trapline.vision.results import Quality
from trapline.vision.shapes import SMALL

# A whitefly is then 7 pixels long. With fewer, names are soon lost.
MIN_PX_PER_MM = 5.6
# A card of unknown size is taken to be 10 cm wide.
MIN_CARD_PX = 560
# A photo with fewer pixels is usable only as a close-up, whose insects are this long.
MIN_PHOTO_PIXELS, CLOSE_UP_PX = 300_000, 20
# From this share of the photo, it may be a piece of a card, whose width says nothing.
_FILLING = 0.8
# In photo pixels: no whitefly or grid line is as thick as a fly's body in a close-up.
_BODY_PX = 15
# A dark mark has less than this share of the card's level.
_DARK = 0.8
# So many boxes tell the size of a card's insects.
_SEVERAL = 5


def judge_distance(
    scan: Pixels, framing: Framing, boxes: Boxes, size_mm: Sequence[float] | None = None
) -> Quality:
    """Pass a card with few pixels only as a close-up. The boxes are in the window's pixels."""
    is_piece = _share(framing) >= _FILLING or _is_edge_tile(framing)
    if is_piece and not _is_coarse(framing, size_mm):
        is_tiny = _is_thumbnail(*framing.viewport.field.size, boxes)
        return "blurred" if is_tiny and not _has_large_marks(scan, framing, boxes) else "ok"
    # From afar only the largest insects are found, so nearly all must be large.
    is_close_up = len(boxes) >= _SEVERAL and quantile(lengths(boxes), 0.25) >= CLOSE_UP_PX
    # A small one may be a sticker on the real card.
    if is_close_up and _share(framing) >= SMALL:
        return "ok"
    return "too_far" if is_far(framing, size_mm) else "ok"


def is_far(framing: Framing, size_mm: Sequence[float] | None = None) -> bool:
    """Say whether a card is too small in the photo to show a whitefly."""
    width_px = min(cv2.minAreaRect(framing.outlines[0].astype(np.float32))[1])
    share = _share(framing)
    is_narrow = share < _FILLING and width_px < MIN_CARD_PX
    return share < SMALL or is_narrow or _is_coarse(framing, size_mm)


def _is_coarse(framing: Framing, size_mm: Sequence[float] | None) -> bool:
    """Say whether a card of known size has too few pixels, even if it fills the photo."""
    pixels = sum(map(area, framing.outlines))
    return size_mm is not None and pixels < MIN_PX_PER_MM**2 * math.prod(size_mm)


def _is_edge_tile(framing: Framing) -> bool:
    """Say whether a tiny photo is a piece of a card that runs out of it on three sides."""
    field = framing.viewport.field
    corners = holds(framing.outlines[0], rectangle(*np.add(field, (1, 1, -1, -1))))
    return math.prod(field.size) < MIN_PHOTO_PIXELS and bool(corners.sum() >= 2)


def _is_thumbnail(width: int, height: int, boxes: Boxes) -> bool:
    """Say whether a photo is tiny, and no close-up of large insects."""
    if width * height >= MIN_PHOTO_PIXELS:
        return False
    return not len(boxes) or float(np.median(lengths(boxes))) < CLOSE_UP_PX


def _share(framing: Framing) -> float:
    return area(framing.outlines[0]) / math.prod(framing.viewport.field.size)


def _has_large_marks(scan: Pixels, framing: Framing, boxes: Boxes) -> bool:
    """Judge a close-up by its dark marks, as the boxes may be glints, or miss a huge insect."""
    grey, scale = cv2.cvtColor(scan, cv2.COLOR_BGR2GRAY), framing.viewport.scale
    on_card = filled(framing.outlines_in(scan), grey.shape[::-1])
    dark = ((on_card > 0) & (grey < _DARK * cv2.medianBlur(grey, 99))).astype(np.uint8)
    boxes = boxes[np.array([dark[window(box * scale)].mean() > 0.1 for box in boxes], bool)]
    if len(boxes) >= _SEVERAL:
        return not _is_thumbnail(*framing.viewport.field.size, boxes)
    return bool(2 * cv2.distanceTransform(dark, cv2.DIST_L2, 3).max() >= _BODY_PX * scale)
