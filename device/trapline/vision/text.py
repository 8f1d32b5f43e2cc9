"""Tell a page of text from a card full of insects."""

from collections.abc import Sequence

import cv2
import numpy as np

from trapline.arrays import Indices
from trapline.vision.marks import SPECK_PX

_MIN_MARKS = 60
# Enough to tell the direction, and few enough to compare each with all.
_SAMPLE = 100
# A letter's neighbour lies within this many times its length.
_NEAR = 1.5
# A mark that is this many times as long as wide may be a word whose letters touch.
_WORD = 2.5
# A mark's rim, squared, over that of a disc of its area. A whitefly has under 1.
_STROKE = 1.2
# The share of the marks that line up: over 0.45 in text, and under 0.2 on a printed card.
_IN_ROWS = 0.38


def is_text(rims: Sequence[Indices]) -> bool:
    """Say whether marks, given by their rims, are thin strokes that stand close in parallel rows.

    A letter points to its nearest neighbour, and a word along itself. Insects point in all
    directions and a dashed grid in two, so that their directions cancel.
    """
    rims = [rim for rim in rims if len(rim) >= SPECK_PX]
    if len(rims) < _MIN_MARKS:
        return False
    places = np.array([cv2.boundingRect(rim) for rim in rims]) @ (1, 1j, 0.5, 0.5j)
    directions, thinness = [], []
    for index in range(0, len(rims), 1 + len(rims) // _SAMPLE):
        rim = rims[index]
        _, (width, height), degrees = cv2.minAreaRect(rim)
        offsets = places - places[index]
        offsets[index] = np.inf
        nearest = offsets[np.abs(offsets).argmin()]
        # Doubling the angles makes left and right one direction.
        if max(width, height) >= _WORD * (min(width, height) + 1):
            directions.append(np.exp(2j * np.radians(degrees + 90 * (height > width))))
        else:
            is_near = abs(nearest) < _NEAR * (max(width, height) + 1)
            directions.append(is_near * np.exp(2j * np.angle(nearest)))
        thinness.append(len(rim) ** 2 / (4 * np.pi * (cv2.contourArea(rim) + len(rim) / 2)))
    return bool(abs(np.mean(directions)) >= _IN_ROWS and np.mean(thinness) >= _STROKE)
