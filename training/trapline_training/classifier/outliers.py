"""Choose and make what the gate is taught to refuse."""

from dataclasses import replace

import cv2
import numpy as np

from trapline.arrays import Floats, Pixels
from trapline_training.data.cutout import Cutout
from trapline_training.data.decoys import DECOYS, add_dew, add_glints, add_sparkles
from trapline_training.data.labels import Kind
from trapline_training.data.library import Library, Specimen
from trapline_training.data.paste import moved, warp
from trapline_training.data.printing import add_grid, add_text

# An unsorted insect is a stranger if it is darker than all but this share of each species.
_DARKEST_SHARE = 0.05
# Glints, beads and white type are what passes for whitefly, so they come up more often.
_DECOYS = (*DECOYS, add_grid, add_dew, *(add_glints, add_sparkles, add_text) * 2)
# A slender insect is this many times as long as it is wide, and a squat one at most the second.
_SLENDER, _SQUAT = 2.3, 1.35
_PLAIN_LEVELS = 16
_MIN_DECOY_PX = 6


def sure_strangers(library: Library) -> list[list[Specimen]]:
    """Return the shelves of strangers, without the unsorted ones that could be a known species."""
    limit = min(
        np.quantile([_shade(one.cutout) for one in shelf], _DARKEST_SHARE)
        for shelf in library.shelves(Kind.KNOWN)
    )
    shelves = (
        [one for one in shelf if not one.is_unsorted or _shade(one.cutout) < limit]
        for shelf in library.shelves(Kind.STRANGER)
    )
    return [shelf for shelf in shelves if shelf]


def _shade(cutout: Cutout) -> float:
    """Return how bright the darker parts of an insect are, as a share of its card's brightness."""
    inside = np.zeros(cutout.pixels.shape[:2], np.uint8)
    cv2.fillPoly(inside, [cutout.outline.round().astype(np.int32)], (1,))
    darker = np.quantile(cutout.pixels[inside > 0].max(axis=1), 0.1)
    return float(darker / max(cutout.card_colour.max(), 1))


def squashed(cutout: Cutout, rng: np.random.Generator) -> Cutout | None:
    """Return a slender insect made squat: a stranger with its very colours. None for others."""
    middle, (width, height), degrees = cv2.minAreaRect(cutout.outline)
    if cutout.alpha is None or max(width, height) < _SLENDER * min(width, height):
        return None
    heading = np.radians(degrees + 90 * (height > width))
    along = np.array([np.cos(heading), np.sin(heading)])
    shortening = rng.uniform(0.9, _SQUAT) * min(width, height) / max(width, height)
    linear = 1.5 * (np.eye(2) + (shortening - 1) * np.outer(along, along))
    matrix = np.column_stack([linear, middle - linear @ middle])
    size = cutout.pixels.shape[1::-1]
    return replace(
        cutout,
        pixels=warp(cutout.pixels, matrix, size, cutout.card_colour),
        alpha=warp(cutout.alpha, matrix, size, np.zeros(1)),
        outline=moved(cutout.outline, matrix).astype(np.float32),
    )


def add_decoy(card: Pixels, rng: np.random.Generator) -> Floats | None:
    """Draw a decoy on a card in place, and return the box of one piece of it, if any shows."""
    bare = card.copy()
    _DECOYS[rng.integers(len(_DECOYS))](card, rng)
    shows = 255 - cv2.inRange(cv2.absdiff(card, bare), np.full(3, 0), np.full(3, _PLAIN_LEVELS))
    stats = cv2.connectedComponentsWithStats(shows)[2][1:]
    pieces = stats[stats[:, 2:4].max(axis=1) >= _MIN_DECOY_PX]
    if not len(pieces):
        return None
    odds = np.sqrt(pieces[:, cv2.CC_STAT_AREA])
    left, top, width, height, _ = rng.choice(pieces, p=odds / odds.sum())
    return np.array([left - 2, top - 2, left + width + 2, top + height + 2], np.float32)
