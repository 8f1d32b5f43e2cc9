"""Measure how blurred the edges in some patches of a picture are."""

import math

import cv2
import numpy as np

from trapline.arrays import Floats, Pixels
from trapline.vision.ranks import quantile

# The slope that rounding to whole levels gives to the softest gradient.
_ROUNDING = 0.6
_MEAN = np.full((1, 3), 1 / 3)


def edge_blur_px(patches: Pixels) -> float:
    """Return the width of the patches' edges, as the sigma of a Gaussian blur.

    Blurring an edge of width s by t leaves it a slope in proportion to 1 / sqrt(s^2 + t^2). So its
    slopes under two known blurs give s, whatever its contrast.
    """
    squared = float(quantile(_slope_ratios(patches), 0.6)) ** 2
    return math.sqrt(max(0, 4 - squared) / (squared - 1)) if squared > 1 else math.inf


def _slope_ratios(patches: Pixels) -> Floats:
    """Return each patch's steepest slope under a blur of 1 pixel, over that under one of 2."""
    number, side = patches.shape[:2]
    # They are filtered as one picture, so the rim where each meets the next is left out.
    grey = cv2.transform(np.concatenate(patches).astype(np.float32), _MEAN)
    slopes = (_slopes(cv2.GaussianBlur(grey, (0, 0), sigma)) for sigma in (1, 2))
    fine, coarse = (one.reshape(number, side, side)[:, 8:-8, 8:-8] for one in slopes)
    # Sensor noise is steep too, however bad the focus. It shows where a patch is flattest.
    noise = quantile(fine[:, ::3, ::3].reshape(number, -1).T, 0.1)
    steepest = fine.max(axis=(1, 2)) - np.maximum(3 * noise, _ROUNDING)
    return np.asarray(steepest / coarse.max(axis=(1, 2)).clip(1e-3))


def _slopes(grey: Floats) -> Floats:
    return cv2.magnitude(*(cv2.Sobel(grey, -1, *way, ksize=1) for way in ((1, 0), (0, 1))))
