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
from trapline.vision.outline import Outline, area

GRAPH = Path(__file__).with_suffix(".onnx")
FACE_PX = 192
# Of a longer card only the middle is looked at, since squeezing it would flatten its insects.
_SQUEEZE = 1.5
# One look is enough above the first score. Otherwise the mean of four turns must pass the second,
# as 99 in 100 of the pictures of cards do that the score was fitted to.
_SURE, _LIMIT = 2.0, -0.6


def looks_like_a_card(pixels: Pixels, outline: Outline) -> bool:
    """Say whether what lies within an outline is a card, however blurred or fogged."""
    middle, sides, degrees = cv2.minAreaRect(outline.astype(np.float32))
    # The less of its rectangle a slanted card fills, the more of the rim is left out.
    sides = np.minimum(sides, _SQUEEZE * min(sides)) * area(outline) / np.prod(sides)
    face = face_of(pixels, cv2.boxPoints((middle, sides.tolist(), degrees)))
    if (score := _network()(face[None]).item()) > _SURE:
        return True
    # The network knows things the right way up, so its score varies as a picture turns.
    turned = _network()(np.stack([np.rot90(face, quarters) for quarters in (1, 2, 3)]))
    return bool(np.append(turned, score).mean() > _LIMIT)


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
