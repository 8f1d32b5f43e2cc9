"""A frame, and the small maps of it by which frames are compared."""

import hashlib
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from trapline.arrays import Boxes, Floats, Mask, Pixels
from trapline.vision.boxes import centres
from trapline.vision.framing import Framing
from trapline.vision.pose import Pose, shift
from trapline.vision.scale import resize
from trapline.vision.surfaces import BLUE_HUES, GREENISH_HUES, YELLOW_HUES

# The card's colour at a place is the median of this many cells across, of this many map pixels.
_MEDIAN_CELLS, _CELL_PX = 11, 4
# Keeps noise on a dark bench from being amplified.
_DARK_LEVEL = 30
# Skin is not far from yellow, but a grow light can give a card any hue.
_HUE_SLACK, _ODD_HUE_SLACK = 22, 8
_MIN_SATURATION = 45
_COVERING_INK = 30


@dataclass(frozen=True, eq=False)
class FrameMaps:
    """Its maps are half the scan's size. The ledger measures everything in their pixels."""

    # The framing's window of the photo.
    pixels: Pixels
    scan: Pixels
    framing: Framing

    @classmethod
    def of(cls, photo: Pixels, framing: Framing) -> "FrameMaps":
        return cls(framing.viewport.window.cut(photo), framing.viewport.scan(photo), framing)

    @property
    def scale(self) -> float:
        """Map pixels to one of the photo's."""
        return self.framing.viewport.scale / 2

    @property
    def placement(self) -> Pose:
        """From the photo's pixels to the maps'."""
        window = self.framing.viewport.window
        return shift(0, 0, self.scale) @ shift(-window.left, -window.top)

    def on_card(self, boxes: Boxes) -> Mask:
        """Say of each box in the maps whether it lies within a card's outline."""
        return self.framing.on_card(boxes / self.scale)

    @property
    def size(self) -> tuple[int, int]:
        height, width = (max(_CELL_PX, round(side * self.scale)) for side in self.pixels.shape[:2])
        return width, height

    @cached_property
    def ink(self) -> Pixels:
        """How much each pixel differs from the card around it, whatever the light: 0 to 255."""
        card = cv2.resize(self._card, self.size)
        gain = (255 / (_strongest(self._card) + np.float32(_DARK_LEVEL))).astype(np.float32)
        contrast = _strongest(cv2.absdiff(self._small, card))
        ink = cv2.multiply(contrast, cv2.resize(gain, self.size), dtype=cv2.CV_8U)
        noise = 2 + 3 * float(np.median(ink[::5, ::5]))
        return cv2.subtract(ink, np.full_like(ink, min(noise, 60)))

    @cached_property
    def face(self) -> Pixels:
        """255 where the card is in view, in sun or shadow; 0 on a bench, a hand or glare."""
        hue, saturation, value = cv2.split(self._hsv)
        typical_hue, typical_saturation, typical_value = self.colour
        if typical_saturation < _MIN_SATURATION:
            alike = saturation < 1.5 * _MIN_SATURATION
        else:
            away = np.abs((hue - typical_hue + 90) % 180 - 90)
            alike = away <= np.where(has_card_hue(hue), _HUE_SLACK, _ODD_HUE_SLACK)
            alike &= saturation > 0.3 * typical_saturation
        face = (alike & (value > 0.25 * typical_value)) * np.uint8(255)
        return cv2.resize(face, self.size, interpolation=cv2.INTER_NEAREST)

    @cached_property
    def colour(self) -> Floats:
        """The card's hue, saturation and value. Yellow or blue wins, if there is any in view."""
        cells = self._hsv[::3, ::3].reshape(-1, 3)
        lit = cells[:, 2] >= 0.35 * np.quantile(cells[:, 2], 0.95)
        coloured = lit & has_card_hue(cells[:, 0]) & (cells[:, 1] >= _MIN_SATURATION)
        return np.median(cells[coloured if coloured.mean() > 0.1 else lit], axis=0)

    def light_on(self, boxes: Boxes) -> Floats:
        """The colour of the card around each."""
        cells = (
            (centres(boxes) / _CELL_PX).astype(int).clip(0, np.subtract(self._card.shape[1::-1], 1))
        )
        return self._card[cells[:, 1], cells[:, 0]].astype(float)

    @cached_property
    def coverage(self) -> float:
        """The share of the card that insects and dirt take, with the glue right beside them."""
        card: Pixels = ~spread(~filled(self.face), 4)
        taken = spread(cv2.threshold(self.ink, _COVERING_INK, 255, cv2.THRESH_BINARY)[1])
        return round(
            cv2.countNonZero(cv2.bitwise_and(taken, card)) / max(1, cv2.countNonZero(card)), 3
        )

    @cached_property
    def fingerprint(self) -> str:
        return hashlib.sha256(self.scan[::4].tobytes()).hexdigest()

    @cached_property
    def _small(self) -> Pixels:
        return cv2.resize(self.scan, self.size)

    @cached_property
    def _card(self) -> Pixels:
        cells = resize(self._small, *(side // _CELL_PX for side in self.size))
        return cv2.medianBlur(cells, _MEDIAN_CELLS)

    @cached_property
    def _hsv(self) -> Pixels:
        return cv2.cvtColor(self._card, cv2.COLOR_BGR2HSV)


def window(box: Boxes, margin_px: float = 0) -> tuple[slice, slice]:
    """The rows and columns that a box touches."""
    xmin, ymin, xmax, ymax = box.tolist()
    return (
        slice(max(0, int(ymin - margin_px)), max(0, int(ymax + margin_px + 1))),
        slice(max(0, int(xmin - margin_px)), max(0, int(xmax + margin_px + 1))),
    )


def value_at(image: Pixels, points: Floats) -> Pixels:
    """Zero for points outside."""
    inside = np.asarray(((points >= 0) & (points < image.shape[1::-1])).all(axis=-1))
    x, y = (points * inside[:, None]).astype(int).T
    return np.where(inside, image[y, x], 0)


def spread(image: Pixels, reach_px: int = 1) -> Pixels:
    return cv2.dilate(image, np.ones((2 * reach_px + 1,) * 2, np.uint8))


def filled(face: Pixels) -> Pixels:
    """The card with its holes, which are labels, writing and large insects."""
    filled = np.zeros_like(face)
    outlines = cv2.findContours(face, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    return cv2.drawContours(filled, outlines, -1, (255,), cv2.FILLED)


def _strongest(pixels: Pixels) -> Pixels:
    blue, green, red = cv2.split(pixels)
    return cv2.max(cv2.max(blue, green), red)


def has_card_hue(hue: Pixels) -> Pixels:
    return np.take(np.isin(np.arange(256), [*YELLOW_HUES, *GREENISH_HUES, *BLUE_HUES]), hue)
