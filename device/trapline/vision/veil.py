"""Tell a fresh card from a full one behind fog, by how its colour gives way to what is around it.

Through a clear lens that happens in one step, at the card's edge. Fog smears it into a slope.
"""

import cv2
import numpy as np

from trapline.arrays import Floats, Pixels
from trapline.vision.surfaces import DARK_LEVEL

_SKETCH_PX = 160
# The border shows something else than card if a channel's share of its colour differs this much.
_OTHER_COLOUR = 0.04
# With less of the border showing that, the card fills the frame, and glare could explain it.
_LEAST_BORDER = 0.25
# Fog that leaves less than this share of a step also hides insects.
_LEAST_STEP = 0.3


def is_veiled(scan: Pixels, card_colour: Floats) -> bool:
    """Say whether a card fades into its surroundings. One that fills the scan gives no sign."""
    shares = _step_shares(scan, card_colour)
    return len(shares) >= _LEAST_BORDER * 4 * _SKETCH_PX and bool(np.median(shares) < _LEAST_STEP)


def _step_shares(scan: Pixels, card_colour: Floats) -> Floats:
    """Follow lines from the border to the middle, wherever the border is not of the card's colour.

    Return each line's largest step, as a share of its whole change of colour.
    """
    sketch = cv2.resize(scan, (_SKETCH_PX,) * 2, interpolation=cv2.INTER_AREA).astype(np.float32)
    lines = np.concatenate([np.rot90(sketch, turns)[:, : _SKETCH_PX // 2] for turns in range(4)])
    is_other = np.abs(_tint(lines[:, 0]) - _tint(card_colour)).max(axis=1) > _OTHER_COLOUR
    lines = lines[is_other]
    # An edge that lies across a pixel is spread over two steps.
    steps = np.abs(lines[:, 2:] - lines[:, :-2]).max(axis=(1, 2))
    return np.asarray(steps / np.abs(lines[:, 0] - card_colour).max(axis=1))


def _tint(colours: Floats) -> Floats:
    """Return each channel's share of a colour, which a shadow does not change."""
    return np.asarray(colours / (colours.sum(axis=-1, keepdims=True) + DARK_LEVEL))
