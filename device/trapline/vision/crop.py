"""Cut an insect out of the full-size photo."""

import cv2
import numpy as np

from trapline.arrays import Boxes, Floats, Pixels
from trapline.vision.ranks import median
from trapline.vision.scale import resize


def cut_square(pixels: Pixels, x: float, y: float, side: float) -> Pixels:
    """Cut a square around a point; beyond the photo's edge it is the median of the rest."""
    size = max(2, round(side))
    height, width = pixels.shape[:2]
    left = min(max(round(x - size / 2), 1 - size), width - 1)
    top = min(max(round(y - size / 2), 1 - size), height - 1)
    part = pixels[max(0, top) : top + size, max(0, left) : left + size]
    if part.shape[:2] == (size, size):
        return part
    margins = (-top, top + size - height, -left, left + size - width)
    above, below, before, after = (max(0, margin) for margin in margins)
    fill = np.median(part, axis=(0, 1)).tolist()
    return cv2.copyMakeBorder(part, above, below, before, after, cv2.BORDER_CONSTANT, value=fill)


def against_card(pixels: Pixels, box: Boxes, size_px: int, margin: float) -> Floats:
    """A crop, less the colour of the card around its edge."""
    patch = cv2.GaussianBlur(crop(pixels, box, size_px, margin), (3, 3), 0).astype(np.float32)
    edge = np.concatenate([patch[0], patch[-1], patch[:, 0], patch[:, -1]])
    return patch - median(edge).astype(np.float32)


def crop(pixels: Pixels, box: Boxes, size_px: int, margin: float) -> Pixels:
    """A square of `margin` times the box's longer side, so that the insect keeps its shape."""
    xmin, ymin, xmax, ymax = map(float, box)
    side = margin * max(xmax - xmin, ymax - ymin)
    return resize(cut_square(pixels, (xmin + xmax) / 2, (ymin + ymax) / 2, side), size_px, size_px)
