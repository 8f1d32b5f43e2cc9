"""Recognise a photo on which insects could not be seen, so that it never counts as zero.

Four questions are asked in turn. Is the light right? Is it a card? Is the lens clear? Has the
picture any colour?
"""

import math

import numpy as np

from trapline.arrays import Pixels
from trapline.bundle import DetectorSpec, Manifest
from trapline.vision.card_check import looks_like_a_card
from trapline.vision.framing import Framing, frame_card
from trapline.vision.marks import Marks
from trapline.vision.outline import Outline, rectangle
from trapline.vision.ranks import quantile
from trapline.vision.results import Quality
from trapline.vision.scale import on_grid, scan_scale
from trapline.vision.surfaces import PURE, hue_of, paint_of, saturation_of
from trapline.vision.veil import is_veiled

# The limits hold for the starter's scan, so a finer one is reduced to its megapixels and scale.
_USUAL_SCAN = 2.0, 0.3
# Light, in levels of 255: what the brightest twentieth reaches, and what is burnt out.
MIN_LEVEL, BURNT_LEVEL, MAX_BURNT_SHARE = 60, 252, 0.4
# Of what is not white on a burnt card, this share may be burnt too.
_FRINGE = 0.1
# Focus: a whitefly is 8 scan pixels long. At a blur of 1 nearly all get their name, at 1.6 a third.
MAX_BLUR_PX = 1.05
# Fog: through a clear lens a mark on a yellow card reaches the first contrast. Print on a white
# card is paler, and a yellow one that fog has turned white stays under the second.
MIN_CONTRAST, MIN_WHITE_CONTRAST = 0.42, 0.28
# A card with less saturation is white.
_WHITE = 0.15
# A veil adds light, so that a coloured card's weakest channel passes this level.
_MILKY_LEVEL = 80
# Dust in the glue has less contrast than this.
_DUST = 0.1


def judge_view(
    scan: Pixels, framing: Framing, manifest: Manifest, is_card: bool = False
) -> Quality:
    """Judge the scan of a framing, for the model that is to count it.

    `is_card` spares the card check, where the scan is known to show a card that has passed it.
    """
    outlines = framing.outlines_in(scan)
    return judge(scan, framing.viewport.scale, outlines, not manifest.grey_photos, is_card)


def judge(
    scan: Pixels,
    scale: float = 1.0,
    outlines: list[Outline] | None = None,
    needs_colour: bool = True,
    is_card: bool = False,
) -> Quality:
    """Judge the cards in a scan, of which the largest comes first. None takes all for card."""
    marks, sharp_px = _measure(scan, scale, outlines)
    if quantile(marks.samples[:, 2], 0.95) < MIN_LEVEL:
        return "dark"
    if outlines == []:
        return "no_card"
    if _is_burnt(marks):
        return "overexposed"
    largest = outlines[0] if outlines else rectangle(0, 0, *scan.shape[1::-1])
    largest = largest * marks.scan.shape[1::-1] / scan.shape[1::-1]
    if not (is_card or looks_like_a_card(marks, largest)):
        return "no_card"
    if (clarity := _judge_clarity(marks, sharp_px)) != "ok":
        return clarity
    return "no_colour" if needs_colour and marks.is_grey else "ok"


def focus_score(scan: Pixels, framing: Framing) -> float | None:
    """Return a score of which 1 is sharp enough, or None if there is nothing to focus on."""
    marks, sharp_px = _measure(scan, framing.viewport.scale, framing.outlines_in(scan))
    if not marks.has_contrast(MIN_WHITE_CONTRAST) and marks.spots < _DUST:
        return None
    # A pixel's own width is added, which keeps the score finite in the sharpest photo.
    return math.hypot(sharp_px, 1) / math.hypot(marks.blur_px, 1)


def is_grey(pixels: Pixels, spec: DetectorSpec) -> bool:
    """Say whether the card in a photo has no colour, by the rule that gives `no_colour`."""
    framing = frame_card(pixels, spec)
    scan = framing.viewport.scan(pixels)
    return _measure(scan, framing.viewport.scale, framing.outlines_in(scan))[0].is_grey


def _measure(scan: Pixels, scale: float, outlines: list[Outline] | None) -> tuple[Marks, float]:
    """Return a scan's marks, and the widest blur at which they are still sharp."""
    height, width = scan.shape[:2]
    usual = scan_scale(round(width / scale), round(height / scale), *_USUAL_SCAN)
    judged = on_grid(scan, usual / scale) if scale > 1.1 * usual else scan
    zoom = np.divide(judged.shape[1::-1], (width, height))
    marks = Marks(judged, [one * zoom for one in outlines] if outlines else None)
    # No photo is sharper than one of its own pixels, which the scan may have enlarged.
    return marks, math.hypot(MAX_BLUR_PX, scale * zoom[0])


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


def _judge_clarity(marks: Marks, sharp_px: float) -> Quality:
    """Ask for proof that the lens is clear: a strong and sharp mark, or a card's full colour."""
    saturation = saturation_of(marks.colour)
    is_yellowish = saturation > _WHITE and hue_of(marks.colour) in ("yellow", "greenish")
    is_strong = marks.has_contrast(MIN_CONTRAST if is_yellowish else MIN_WHITE_CONTRAST)
    is_sharp = marks.blur_px <= sharp_px
    if is_strong and is_sharp:
        return "ok"
    if not paint_of(marks.colour) or marks.colour.min() > _MILKY_LEVEL:
        # A pale card with no clear mark cannot be told from a full one behind fog.
        if is_strong:
            return "blurred"
        return "fogged" if is_yellowish or marks.contrast >= _DUST else "blocked"
    if not is_strong and is_veiled(marks.half, marks.colour):
        return "fogged"
    if marks.spots < _DUST:
        # It is a fresh card.
        return "ok"
    if not is_sharp:
        return "blurred"
    # Its sharp but faint spots are pale insects, unless a veil has dulled the card as well.
    return "ok" if saturation >= PURE else "fogged"
