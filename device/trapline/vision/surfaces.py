"""Divide a photo into its plain surfaces, as they would look without insects or print."""

from dataclasses import dataclass
from typing import Literal

import cv2
import numpy as np

from trapline.arrays import Floats, Mask, Pixels

_SKETCH_PX = 200
# Keeps the noise of a black bench from passing for colour.
DARK_LEVEL = 12
# Across three pixels of a plain surface, the tint changes by less than this.
_TINT_STEP = 0.07
_MIN_SHARE, _MAX_SURFACES = 0.002, 12
# In OpenCV's hues, of 180. Under trees or through its back, a yellow card looks green.
YELLOW_HUES, GREENISH_HUES, BLUE_HUES = range(17, 38), range(38, 64), range(95, 121)
_PAINTED_SATURATION = 0.45

Paint = Literal["yellow", "greenish", "blue"]


def level_of(colours: Pixels | Floats) -> Floats:
    """Return the strongest of each colour's three channels."""
    return np.maximum(np.maximum(colours[..., 0], colours[..., 1]), colours[..., 2])


def tint_of(colours: Pixels | Floats) -> Floats:
    """Return each colour over its own level, which a shadow hardly changes."""
    return colours / (level_of(colours)[..., None] + np.float32(DARK_LEVEL))


def saturation_of(colour: Floats) -> float:
    return float(np.ptp(colour) / max(colour.max(), 1))


def hue_of(colour: Floats) -> Paint | None:
    """Say which card's hue a BGR colour has, however pale it is."""
    hue = cv2.cvtColor(colour.astype(np.uint8)[None, None], cv2.COLOR_BGR2HSV)[0, 0, 0]
    hues: dict[Paint, range] = {"yellow": YELLOW_HUES, "greenish": GREENISH_HUES, "blue": BLUE_HUES}
    return next((paint for paint in hues if hue in hues[paint]), None)


def is_fresh_card_colour(hsv: Floats) -> bool:
    """Say whether a colour is the strong yellow or blue of a new card in fair light."""
    hue, saturation, _ = hsv
    return bool(saturation > 100 and round(hue) in (*range(20, 43), *BLUE_HUES))


def paint_of(colour: Floats) -> Paint | None:
    """Say which coloured card a BGR colour plainly belongs to, if any."""
    return hue_of(colour) if saturation_of(colour) >= _PAINTED_SATURATION else None


@dataclass(frozen=True, eq=False)
class Surface:
    mask: Mask
    colour: Floats

    @property
    def is_cut(self) -> bool:
        """Whether it reaches the frame."""
        return bool(self.mask[[0, -1]].any() or self.mask[:, [0, -1]].any())


class Sketch:
    """A small copy of a photo, with everything small taken out."""

    def __init__(self, pixels: Pixels) -> None:
        shape = pixels.shape[:2]
        height, width = (max(8, round(side * _SKETCH_PX / max(shape))) for side in shape)
        self.size = width, height
        # Sampling is enough, as a median follows, and it takes no longer for a large photo.
        sampled = cv2.resize(pixels, (2 * width, 2 * height))
        # Two medians of 5 pixels do much as one of 7, and OpenCV has a far faster way for them.
        self.colours = cv2.medianBlur(cv2.medianBlur(cv2.resize(sampled, self.size), 5), 5)
        self.tints = tint_of(self.colours)
        self.levels = level_of(self.colours) + np.float32(DARK_LEVEL)
        self._even_tint = level_of(_steps(self.tints)) < _TINT_STEP
        self._level_steps = _steps(np.log(self.levels))

    def plain(self, level_step: float) -> Mask:
        """Mark where the tint is even, and the level changes by less than that share."""
        return np.asarray(self._even_tint & (self._level_steps < level_step))

    def surfaces(self, plain: Mask) -> list[Surface]:
        """Return the largest connected parts of a mask, largest first."""
        mask = plain.astype(np.uint8)
        _, parts, stats, _ = cv2.connectedComponentsWithStats(mask, connectivity=4)
        areas = stats[1:, cv2.CC_STAT_AREA]
        found = []
        for index in np.argsort(-areas)[:_MAX_SURFACES]:
            if areas[index] >= _MIN_SHARE * plain.size:
                part = np.asarray(parts == index + 1)
                sample = np.flatnonzero(part)[:: 1 + areas[index] // 500]
                found.append(Surface(part, np.median(self.colours.reshape(-1, 3)[sample], axis=0)))
        return found

    def tint_gap(self, colour: Floats) -> Floats:
        """Return how far each pixel's tint is from a colour's."""
        return level_of(np.abs(self.tints - tint_of(colour).astype(np.float32)))


def _steps(values: Floats) -> Floats:
    return cv2.morphologyEx(values, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
