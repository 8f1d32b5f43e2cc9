"""Recognise a water bead, a glint or a smudge by its shape."""

import cv2
import numpy as np

from trapline.arrays import Boxes, Pixels
from trapline.vision.crop import against_card
from trapline.vision.ranks import median
from trapline.vision.surfaces import level_of

_SIDE_PX = 64
# Its area over that of the smallest circle around it. A whitefly fills about half.
_MIN_ROUNDNESS = 0.75
# The share of it that may be darker than the card: a bead's rim is, and most of a beetle.
_MAX_DARK = 0.25
# Fine detail over contrast. Real insects on field cameras have 0.18 or more.
_MIN_DETAIL = 0.145


def is_smudge(pixels: Pixels, box: Boxes) -> bool:
    """What flies past, or sits on the lens, is far out of focus."""
    contrast = cv2.cvtColor(against_card(pixels, box, 48, margin=1.6), cv2.COLOR_BGR2GRAY)
    detail = cv2.absdiff(contrast, cv2.GaussianBlur(contrast, (0, 0), 2))
    return bool(detail.max() < _MIN_DETAIL * np.abs(contrast).max())


def is_pale_disc(pixels: Pixels, box: Boxes) -> bool:
    contrast = against_card(pixels, box, _SIDE_PX, margin=1.6)
    lighter, darker = level_of(contrast), level_of(-contrast)
    middle = (slice(_SIDE_PX * 3 // 8, _SIDE_PX * 5 // 8),) * 2
    level = max(4.0, 0.5 * float(median(lighter[middle].ravel())))
    outlines = cv2.findContours(
        (lighter > level).astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE
    )[0]
    if not outlines or np.mean(darker[middle] > np.maximum(level, lighter[middle])) > _MAX_DARK:
        return False
    outline = max(outlines, key=cv2.contourArea)
    radius = cv2.minEnclosingCircle(outline)[1]
    return radius > _SIDE_PX / 12 and cv2.contourArea(outline) > _MIN_ROUNDNESS * np.pi * radius**2
