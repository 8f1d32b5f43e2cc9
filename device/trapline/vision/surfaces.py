"""Divide a photo into its plain surfaces, as they would look without insects or print."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import cv2
import numpy as np

from trapline.arrays import Floats, Mask, Pixels
from trapline.vision.ranks import median, quantile

_SKETCH_PX = 200
# Keeps the noise of a black bench from passing for colour.
DARK_LEVEL = 12
# Across three pixels of a plain surface, the tint changes by less than this.
_TINT_STEP = 0.07
# In OpenCV's hues, of 180. Under trees or through its back, a yellow card looks green.
YELLOW_HUES, GREENISH_HUES, BLUE_HUES = range(17, 38), range(38, 64), range(95, 121)
# Saturations: a coloured card has the first. At the second, it is no pine table and under no veil.
_PAINTED, PURE = 0.45, 0.8
# No surface leaks through a gap in an edge that is narrower than this, in sketch pixels.
_GAP = np.ones((9, 9), np.uint8)
_NEXT = np.ones((3, 3), np.uint8)

Paint = Literal["yellow", "greenish", "blue"]


def level_of(colours: Pixels | Floats) -> Floats:
    """Return the strongest of each colour's three channels."""
    return np.maximum(np.maximum(colours[..., 0], colours[..., 1]), colours[..., 2])


def strongest(pixels: Pixels) -> Pixels:
    """Return what `level_of` does for a whole picture, and faster."""
    blue, green, red = cv2.split(pixels)
    return cv2.max(cv2.max(blue, green), red)


def saturation_of(colour: Floats) -> float:
    weakest, _, level = sorted(colour.tolist())
    return float(level - weakest) / max(float(level), 1)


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
    return hue_of(colour) if saturation_of(colour) >= _PAINTED else None


@dataclass(frozen=True, eq=False)
class Surface:
    mask: Mask
    colour: Floats

    @cached_property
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
        channels = np.array(cv2.split(self.colours), np.float32)
        self.levels = channels.max(axis=0) + np.float32(DARK_LEVEL)
        # A plane for each channel. A tint is a colour over its level, which shade hardly changes.
        self.tints = channels / self.levels
        self._even_tint = np.max([_steps(plane) for plane in self.tints], axis=0) < _TINT_STEP
        self._level_steps = _steps(np.log(self.levels))

    def plain(self, level_step: float) -> Mask:
        """Mark where the tint is even, and the level changes by less than that share."""
        return np.asarray(self._even_tint & (self._level_steps < level_step))

    def surfaces(self, plain: Mask, min_share: float = 0.002, most: int = 12) -> list[Surface]:
        """Return the largest connected parts of a mask, largest first."""
        mask = plain.astype(np.uint8)
        _, parts, stats, _ = cv2.connectedComponentsWithStats(mask, connectivity=4)
        areas = stats[1:, cv2.CC_STAT_AREA]
        found = []
        for index in np.argsort(-areas)[:most].tolist():
            if areas[index] >= min_share * plain.size:
                part = np.asarray(parts == index + 1)
                sample = np.flatnonzero(part)[:: 1 + areas[index] // 500]
                found.append(Surface(part, median(self.colours.reshape(-1, 3).take(sample, 0))))
        return found

    def pale_islands(self, level_step: float, min_share: float) -> list[Surface]:
        """Return the large things that the largest plain surface surrounds, as a table does.

        They must be whiter than it, which a panel that is printed on a card is not.
        """
        table = self.surfaces(opened(self.plain(level_step)), most=1)
        if not table:
            return []
        # The table is plain only up to a pixel from a thing's edge.
        things = cv2.erode(opened(~table[0].mask).astype(np.uint8), _NEXT) > 0
        islands = self.surfaces(things, min_share)
        return [one for one in islands if not one.is_cut and self._is_whiter(one.mask)]

    def tint_gap(self, colour: Floats) -> Floats:
        """Return how far each pixel's tint is from a colour's."""
        tint = (colour / (colour.max() + DARK_LEVEL)).astype(np.float32)
        return np.asarray(np.abs(self.tints - tint[:, None, None]).max(axis=0))

    def _is_whiter(self, mask: Mask) -> bool:
        around = widened(mask) & ~mask
        weakest = np.min(cv2.split(self.colours), axis=0)
        # Insects and dirt darken much of a card, so its lighter part is taken.
        return bool(quantile(weakest[mask][::5], 0.75) > quantile(weakest[around][::5], 0.75))


def opened(mask: Mask) -> Mask:
    """Take the narrow parts out of a mask."""
    return np.asarray(cv2.morphologyEx(mask.astype(np.uint8), cv2.MORPH_OPEN, _GAP) > 0)


def widened(mask: Mask) -> Mask:
    return np.asarray(cv2.dilate(mask.astype(np.uint8), _GAP) > 0)


def _steps(values: Floats) -> Floats:
    return cv2.morphologyEx(values, cv2.MORPH_GRADIENT, _NEXT)
