"""Bring a photo to the scale at which the detector looks at it."""

import math
from collections.abc import Sequence

import cv2

from trapline.arrays import Pixels

# The coarsest stride of the detector; scans are a whole number of these.
GRID_PX = 32
# A small photo may be a piece of a card, whose insects are large already.
MAX_SCALE = 1.3


def scan_scale(width: int, height: int, megapixels: float, min_scale: float) -> float:
    """Bring photos of any resolution to one size, so that a card counts the same in all.

    Very large ones stop at `min_scale`: they may show several cards, whose insects would shrink
    to nothing.
    """
    return min(MAX_SCALE, max(min_scale, math.sqrt(megapixels * 1e6 / (width * height))))


def resize(pixels: Pixels, width: int, height: int) -> Pixels:
    """Resize without aliasing. Halving by area is fast; area resizing by other ratios is not."""
    while pixels.shape[1] >= 2 * width and pixels.shape[0] >= 2 * height:
        half = (pixels.shape[1] // 2, pixels.shape[0] // 2)
        pixels = cv2.resize(pixels, half, interpolation=cv2.INTER_AREA)
    return cv2.resize(pixels, (width, height), interpolation=cv2.INTER_LINEAR)


def to_scan(pixels: Pixels, megapixels: float, min_scale: float) -> Pixels:
    return on_grid(pixels, scan_scale(pixels.shape[1], pixels.shape[0], megapixels, min_scale))


def on_grid(pixels: Pixels, scale: float) -> Pixels:
    return resize(pixels, *grid_size(pixels.shape[1::-1], scale))


def grid_size(size: Sequence[int], scale: float) -> list[int]:
    """Scale, stretching slightly to fit: padding would add an edge that is not on the card."""
    return [max(1, round(side * scale / GRID_PX)) * GRID_PX for side in size]
