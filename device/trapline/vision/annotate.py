"""Draw a count on its photo."""

import itertools
import unicodedata

import cv2
import numpy as np

from trapline.arrays import Pixels
from trapline.vision.results import PhotoCount

# BGR. All stand out on a yellow card; red is kept for abstentions.
_SPECIES_COLOURS = ((210, 70, 0), (40, 105, 0), (170, 0, 140), (110, 100, 0), (20, 55, 105))
_ABSTAINED = (20, 20, 225)
_OUTLINE = (255, 0, 255)
_WHITE, _BLACK = (255, 255, 255), (30, 30, 30)


def annotate(pixels: Pixels, result: PhotoCount, note: str | None = None) -> Pixels:
    """Return a copy with the card's outline, a box on each insect and the totals along the top."""
    picture = pixels.copy()
    unit = max(1.0, max(picture.shape[:2]) / 1600)
    counts = result.counts or {}
    colours = dict(zip(counts, itertools.cycle(_SPECIES_COLOURS)))
    gap = round(2 * unit)
    if result.card:
        cv2.polylines(picture, [np.array(result.card, np.int32)], True, _OUTLINE, round(4 * unit))
    # Abstentions come last, so that in a cluster no name covers them.
    for insect in sorted(result.insects, key=lambda insect: insect.label is None):
        colour = _ABSTAINED if insect.label is None else colours[insect.label]
        xmin, ymin, xmax, ymax = insect.box
        corners = (xmin - gap, ymin - gap), (xmax + gap, ymax + gap)
        cv2.rectangle(picture, *corners, colour, round(1.5 * unit))
        text = insect.label or f"{insect.taxon or ''}?"
        _tag(picture, text, xmin - gap, ymin - gap, 0.36 * unit, colour)

    # On a narrow picture the end is cut off, so zeros come last.
    legend = [(f"{label} {number}", colours[label]) for label, number in counts.items() if number]
    if result.counts is None:
        legend.append((f"unusable: {result.quality}", _ABSTAINED))
    if result.abstentions is not None:
        legend.append((f"? abstained {result.abstentions}", _ABSTAINED))
    legend += [(f"{label} 0", colours[label]) for label, number in counts.items() if not number]
    left = 0
    for text, colour in ([(note, _BLACK)] if note else []) + legend:
        left += _tag(picture, text, left, 0, 0.7 * unit, colour)
    return picture


def _tag(
    picture: Pixels, text: str, left: int, bottom: int, size: float, colour: tuple[int, int, int]
) -> int:
    """Write white on a coloured plate, and return the plate's width."""
    # OpenCV 4 has glyphs for ASCII only, so accents are dropped.
    letters = (c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))
    text = "".join(letters)
    font, weight, pad = cv2.FONT_HERSHEY_SIMPLEX, max(1, round(1.6 * size)), round(8 * size)
    (width, height), _ = cv2.getTextSize(text, font, size, weight)
    width, height = width + 2 * pad, height + 2 * pad
    left, bottom = max(0, min(left, picture.shape[1] - width)), max(bottom, height)
    cv2.rectangle(picture, (left, bottom - height), (left + width, bottom), colour, cv2.FILLED)
    cv2.putText(picture, text, (left + pad, bottom - pad), font, size, _WHITE, weight, cv2.LINE_AA)
    return width
