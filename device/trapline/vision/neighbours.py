"""Find a white card beside another card, where its shape alone does not prove it.

It may run out of the frame on one side, be smaller, or lie on something as pale. So may a tag, but
that has no insects on it, and a white card without any can be left out at no cost.
"""

from collections.abc import Iterator

import cv2
import numpy as np

from trapline.arrays import Mask, Pixels
from trapline.vision.card_check import face_of
from trapline.vision.outline import Outline, filled
from trapline.vision.ranks import median
from trapline.vision.shapes import FAINT_STEP, FILL, LARGE, PLAIN_STEP, SMALL, Shape, by_step
from trapline.vision.surfaces import Sketch, Surface, opened, paint_of, widened

# It has at least this share of the largest card's area.
_LEAST_SIZE = 0.33
# In a face of 192 pixels, an insect has at least so many with under this share of the card's level.
_LEAST_PX, _DARK, _LONGEST_PX = 8, 0.6, 36
_SEVERAL = 2


def with_neighbours(pixels: Pixels, sketch: Sketch, cards: list[Shape]) -> list[Shape]:
    """Add to the cards each white surface beside them that has edges, and insects on it."""
    least = max(SMALL, _LEAST_SIZE * max(one.share for one in cards))
    to_photo = np.divide(pixels.shape[1::-1], sketch.size)
    taken = filled([one.outline for one in cards], sketch.size) > 0
    # Print and stains divide a card at the faint step, and a pale background joins it at the other.
    for step in (PLAIN_STEP, FAINT_STEP):
        for surface in _pale_pieces(sketch, opened(sketch.plain(step) & ~taken), FILL * least):
            # A table runs out of the frame, and right up to the card that lies on it.
            if surface.is_cut and (widened(surface.mask) & taken).any():
                continue
            shape = by_step(sketch, surface)
            own = filled([shape.outline], sketch.size) > 0
            is_whole = shape.edges >= 3 and shape.fill >= FILL and taken[own].mean() < LARGE
            if is_whole and _has_insects(pixels, shape.outline * to_photo):
                cards, taken = [*cards, shape], taken | own
    return cards


def _pale_pieces(sketch: Sketch, plain: Mask, least: float) -> Iterator[Surface]:
    """Yield the large, pale parts of a mask that reach at most one side of the frame."""
    for rim in cv2.findContours(plain.astype(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]:
        # The rim of a hole runs the other way round.
        if -cv2.contourArea(rim, oriented=True) < least * plain.size:
            continue
        left, top, width, height = cv2.boundingRect(rim)
        if np.equal([left, top, left + width, top + height], [0, 0, *sketch.size]).sum() < 2:
            mask = (cv2.fillPoly(np.zeros(plain.shape, np.uint8), [rim], (1,)) > 0) & plain
            if not paint_of(colour := median(sketch.colours[mask][::10])):
                yield Surface(mask, colour)


def _has_insects(pixels: Pixels, outline: Outline) -> bool:
    grey = cv2.cvtColor(face_of(pixels, outline), cv2.COLOR_BGR2GRAY)
    dark = grey < _DARK * median(grey[::4, ::4].ravel())
    # Widening joins letters into words, which are too long for insects.
    number, spots, stats, _ = cv2.connectedComponentsWithStats(widened(dark).astype(np.uint8))
    left, top, width, height, _ = stats.T
    # What reaches the rim may be the background.
    is_inner = (np.minimum(left, top) > 0) & (np.maximum(left + width, top + height) < len(dark))
    is_solid = np.bincount(np.asarray(spots, int)[dark], minlength=number) >= _LEAST_PX
    return bool(
        (is_inner & is_solid & (np.maximum(width, height) <= _LONGEST_PX)).sum() >= _SEVERAL
    )
