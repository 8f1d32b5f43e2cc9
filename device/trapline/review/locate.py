"""Find the insect that a finger meant, in a square piece of the photo around the tap."""

import cv2
import numpy as np

from trapline.arrays import Pixels

# Of 255. Anything fainter is the card's grain.
_FAINTEST = 12
# A finger misses by up to this share of the piece's side.
_REACH = 0.15
_LARGEST = 0.5


def locate(piece: Pixels) -> tuple[float, float, float] | None:
    """Return the middle and the side of the mark nearest the centre, as shares of the piece."""
    side = len(piece)
    smooth = cv2.GaussianBlur(piece, (0, 0), side / 200).astype(np.float32)
    ink = np.abs(smooth - np.median(smooth, axis=(0, 1))).max(axis=2)
    y, x = np.indices(ink.shape) / side - 0.5
    near = ink * np.clip(1 - (np.hypot(x, y) / (2 * _REACH)) ** 2, 0, 1)
    peak = np.unravel_index(near.argmax(), ink.shape)
    if near[peak] < _FAINTEST:
        return None
    _, parts, stats, _ = cv2.connectedComponentsWithStats((ink > 0.3 * ink[peak]).astype(np.uint8))
    left, top, width, height = stats[parts[peak], :4] / side
    if max(width, height) > _LARGEST:
        return None
    return left + width / 2, top + height / 2, max(width, height)
