"""Tell a card from other plain surfaces, such as a wall, a leaf or a page, with a small network.

It is MobileNetV3-Small as ImageNet left it, with a score on top that tools/card_check has fitted.
It belongs to no bundle, since what a card looks like does not depend on the species.
"""

from functools import cache
from pathlib import Path

import cv2
import numpy as np

from trapline.arrays import Pixels
from trapline.runners.onnx_runtime import OnnxRunner
from trapline.vision.outline import Outline

GRAPH = Path(__file__).with_suffix(".onnx")
FACE_PX = 192
# This share of the card's width is looked at. At its rim, what lies behind it may show.
_INNER = 0.92


def looks_like_a_card(pixels: Pixels, outline: Outline) -> bool:
    """Say whether what lies within an outline is a card, however blurred or fogged."""
    inner = _INNER * outline + (1 - _INNER) * outline.mean(axis=0)
    return bool(_network()(face_of(pixels, inner)[None]).item() > 0)


def face_of(pixels: Pixels, outline: Outline, side_px: int = FACE_PX) -> Pixels:
    """Return the rectangle around an outline, turned straight and squeezed into a square."""
    corners = cv2.boxPoints(cv2.minAreaRect(outline.astype(np.float32)))
    # Sampling twice as finely and then halving keeps thin lines and letters whole.
    fine = 2 * side_px
    onto = cv2.getAffineTransform(corners[:3], np.array([[0, 0], [fine, 0], [fine, fine]], "f4"))
    face = cv2.warpAffine(pixels, onto, (fine, fine), borderMode=cv2.BORDER_REPLICATE)
    return cv2.resize(face, (side_px, side_px), interpolation=cv2.INTER_AREA)


@cache
def _network() -> OnnxRunner:
    return OnnxRunner(GRAPH)
