"""Tell a card from other plain surfaces, such as a wall, a leaf or a page, with a small network.

It is MobileNetV3-Small as ImageNet left it, with scores on top that tools/card_check has fitted.
It belongs to no bundle, since what a card looks like does not depend on the species.
"""

from functools import cache
from pathlib import Path

import cv2
import numpy as np

from trapline.arrays import Floats, Pixels
from trapline.runners.onnx_runtime import OnnxRunner
from trapline.vision.marks import Marks
from trapline.vision.outline import Outline, area
from trapline.vision.surfaces import paint_of

GRAPH = Path(__file__).with_suffix(".onnx")
FACE_PX = 192
# Of a longer card only the middle is looked at, since squeezing it would flatten its insects.
_SQUEEZE = 1.5
# One look is enough above the first score. Otherwise the mean of four turns must pass the second,
# as 99 in 100 of the pictures of cards do that the score was fitted to.
_SURE, _LIMIT = 2.0, -0.6
# Drawn crowds score over 2 as a crowded card, and large letters about 0.
_CROWDED = 1.0


def looks_like_a_card(marks: Marks, outline: Outline) -> bool:
    """Say whether what lies within an outline in the scan is a card, however blurred or fogged."""
    face = _middle_of(marks.half, outline / 2)
    usual, crowded = _scores(face)
    if usual > _LIMIT:
        return True
    # From afar, thousands of insects look like plaster or small print. Colour rules out the
    # first, and a close look the second.
    if crowded <= _CROWDED or not paint_of(np.median(face, axis=(0, 1))):
        return False
    spots = (outline + 2 * outline.mean(axis=0)) / 3
    pieces = (cv2.getRectSubPix(marks.scan, (FACE_PX, FACE_PX), spot) for spot in spots.tolist())
    return any(_scores(piece)[1] > _LIMIT for piece in pieces)


def face_of(pixels: Pixels, outline: Outline, side_px: int = FACE_PX) -> Pixels:
    """Return the rectangle around an outline, turned straight and squeezed into a square."""
    corners = cv2.boxPoints(cv2.minAreaRect(outline.astype(np.float32)))
    # Sampling twice as finely and then halving keeps thin lines and letters whole.
    fine = 2 * side_px
    onto = cv2.getAffineTransform(corners[:3], np.array([[0, 0], [fine, 0], [fine, fine]], "f4"))
    face = cv2.warpAffine(pixels, onto, (fine, fine), borderMode=cv2.BORDER_REPLICATE)
    return cv2.resize(face, (side_px, side_px), interpolation=cv2.INTER_AREA)


def _middle_of(pixels: Pixels, outline: Outline) -> Pixels:
    middle, sides, degrees = cv2.minAreaRect(outline.astype(np.float32))
    # The less of its rectangle a slanted card fills, the more of the rim is left out.
    seen = np.minimum(sides, _SQUEEZE * min(sides)) * area(outline) / np.prod(sides)
    return face_of(pixels, cv2.boxPoints((middle, seen.tolist(), degrees)))


def _scores(face: Pixels) -> Floats:
    """Return a picture's score as a usual card, and as one that may be crowded."""
    first = _network()(face[None])
    if first[0, 0] > _SURE:
        return np.asarray(first[0])
    # The network knows things the right way up, so its scores vary as a picture turns.
    turned = _network()(np.stack([np.rot90(face, quarters) for quarters in (1, 2, 3)]))
    return np.asarray(np.concatenate([first, turned]).mean(axis=0))


@cache
def _network() -> OnnxRunner:
    return OnnxRunner(GRAPH)
