"""Recognise a photo on which insects could not be seen, so that it never counts as zero."""

import math

import numpy as np

from trapline.arrays import Boxes, Pixels
from trapline.bundle import Manifest
from trapline.vision.boxes import lengths
from trapline.vision.framing import Framing
from trapline.vision.marks import Marks
from trapline.vision.outline import Outline
from trapline.vision.results import Quality
from trapline.vision.surfaces import hue_of, paint_of, saturation_of
from trapline.vision.text import is_text

# Light, in levels of 255: what the brightest twentieth reaches, and what is burnt out.
MIN_LEVEL, BURNT_LEVEL, MAX_BURNT_SHARE = 60, 252, 0.4
# Of what is not white on a burnt card, this share may be burnt too.
_FRINGE = 0.1
# Focus: a whitefly is 8 scan pixels long. At a blur of 1 nearly all get their name, at 1.6 a third.
MAX_BLUR_PX = 1.05
# The blur that a camera's sensor and processing leave at best, in pixels of the photo.
_SOFTNESS_PX = 1.0
# Fog: through a clear lens a mark on a yellow card reaches the first contrast. Print on a white
# card is paler, and a yellow one that fog has turned white stays under the second.
MIN_CONTRAST, MIN_WHITE_CONTRAST = 0.42, 0.28
# Saturations: under the first a card is white, and no veil lies on one that reaches the second.
_WHITE, _PURE = 0.15, 0.8
# A veil adds light, so that a coloured card's weakest channel passes this level.
_MILKY_LEVEL = 80
# Contrasts of a spot: more than noise leaves, and more than dust in the glue does.
_TRACE, _SPOT = 0.012, 0.1
# Much of a card is bare glue. Fur, grass and cloth have no ground, and plaster has specks.
MIN_BARE_SHARE, MAX_SPECKS = 0.42, 2.0
# Cloth over the lens is evener than this, and a scene is not.
_EVEN = 0.1
# A white card with print on the first share of it may be a page, a coloured one with the second.
_PAGE_SHARE, _POSTER_SHARE = 0.25, 0.4
# Compression leaves the channels of a grey picture this many levels apart.
GREY_LEVELS = 5
# A photo with fewer pixels is usable only as a close-up, whose insects are this long.
MIN_PHOTO_PIXELS, CLOSE_UP_PX = 300_000, 20


def judge_view(scan: Pixels, framing: Framing, manifest: Manifest) -> Quality:
    """Judge the scan of a framing, for the model that is to count it."""
    if not framing.outlines:
        return "dark" if _is_dark(Marks(scan)) else "no_card"
    return judge(scan, framing.viewport.scale, framing.outlines_in(scan), not manifest.grey_photos)


def judge(
    scan: Pixels,
    scale: float = 1.0,
    outlines: list[Outline] | None = None,
    needs_colour: bool = True,
) -> Quality:
    """Judge the cards in a scan. Without outlines, all of it is card."""
    marks = Marks(scan, outlines)
    saturation = saturation_of(marks.colour)
    if _is_dark(marks):
        return "dark"
    if _is_burnt(marks):
        return "overexposed"
    if marks.bare_share < MIN_BARE_SHARE and saturation < _PURE and not marks.is_two_toned:
        return "blocked" if marks.unevenness < _EVEN else "no_card"
    printed = _POSTER_SHARE if paint_of(marks.colour) else _PAGE_SHARE
    if marks.marked_share >= printed and (is_text(marks.rims) or marks.specks > MAX_SPECKS):
        return "no_card"

    quality = _judge_clarity(marks, scale)
    is_grey = saturation < _WHITE and marks.colourfulness <= GREY_LEVELS
    return "no_colour" if quality == "ok" and needs_colour and is_grey else quality


def focus_score(scan: Pixels, framing: Framing) -> float | None:
    """Return a score of which 1 is sharp enough, or None if there is nothing to focus on."""
    marks = Marks(scan, framing.outlines_in(scan) or None)
    if marks.contrast < MIN_WHITE_CONTRAST and marks.spots < _SPOT:
        return None
    # A pixel's own width is added, which keeps the score finite in the sharpest photo.
    return math.hypot(_most_blur_px(framing.viewport.scale), 1) / math.hypot(marks.blur_px, 1)


def is_thumbnail(width: int, height: int, boxes: Boxes) -> bool:
    """A tiny photo is a close-up only if its insects are large. Otherwise it has lost them."""
    if width * height >= MIN_PHOTO_PIXELS:
        return False
    return not len(boxes) or float(np.median(lengths(boxes))) < CLOSE_UP_PX


def _most_blur_px(scale: float) -> float:
    """Return the blur that a scan may have. Enlarging a photo enlarges its own softness too."""
    return math.hypot(MAX_BLUR_PX, _SOFTNESS_PX * scale)


def _is_dark(marks: Marks) -> bool:
    return bool(np.quantile(marks.samples[:, 2], 0.95) < MIN_LEVEL)


def _is_burnt(marks: Marks) -> bool:
    """Say whether light has washed the card out. A white card may be as white as can be.

    A coloured card that is burnt to white keeps a fringe of its colour around each mark.
    """
    weakest, burnt = marks.samples[:, 0], marks.samples[:, 1] >= BURNT_LEVEL
    if burnt.mean() <= MAX_BURNT_SHARE:
        return False
    not_white = weakest < (1 - _WHITE) * 255
    return marks.contrast < MIN_CONTRAST or bool(
        (burnt & not_white).sum() > _FRINGE * not_white.sum()
    )


def _judge_clarity(marks: Marks, scale: float) -> Quality:
    """Ask for proof that the lens is clear: a strong and sharp mark, or a fresh card's colour."""
    saturation, paint = saturation_of(marks.colour), paint_of(marks.colour)
    is_yellowish = saturation > _WHITE and hue_of(marks.colour) in ("yellow", "greenish")
    is_milky = saturation < _PURE and marks.colour.min() > _MILKY_LEVEL
    is_faint = marks.contrast < (MIN_CONTRAST if is_yellowish else MIN_WHITE_CONTRAST)
    is_soft = marks.blur_px > _most_blur_px(scale)
    if not is_faint and not is_soft:
        return "ok"
    if is_soft and marks.spots >= _SPOT:
        return "fogged" if is_faint and is_milky else "blurred"
    # The paler the card, the less may show of an insect behind a veil.
    allowed = math.inf if saturation >= _PURE else _TRACE if is_milky else _SPOT
    if paint and marks.spots < allowed and not (is_milky and paint == "greenish"):
        return "ok"
    if not is_faint:
        return "blurred"
    return "fogged" if marks.spots >= _TRACE or (is_milky and is_yellowish) else "blocked"
