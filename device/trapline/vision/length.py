"""Measure an insect's body."""

import cv2
import numpy as np

from trapline.arrays import Boxes, Pixels
from trapline.vision.boxes import lengths
from trapline.vision.crop import against_card

_SIDE_PX, _MARGIN = 64, 1.3


def body_length_px(pixels: Pixels, box: Boxes) -> float:
    """From end to end, with the wings but without legs and antennae."""
    contrast = np.abs(against_card(pixels, box, _SIDE_PX, _MARGIN)).max(axis=2)
    solid = (contrast > 0.3 * np.quantile(contrast, 0.99)).astype(np.uint8)
    brush = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (5, 5))
    body = cv2.morphologyEx(solid, cv2.MORPH_OPEN, brush)
    outlines = cv2.findContours(body, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    if not outlines:
        return float(lengths(box))
    across = 2 * cv2.minEnclosingCircle(max(outlines, key=cv2.contourArea))[1] + 1
    return across * _MARGIN * float(lengths(box)) / _SIDE_PX
