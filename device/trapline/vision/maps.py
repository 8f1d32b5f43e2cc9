"""A frame, and the small maps of it by which frames are compared."""

import hashlib
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from trapline.arrays import Boxes, Floats, Mask, Pixels
from trapline.vision import outline
from trapline.vision.framing import Framing
from trapline.vision.photo import Photo
from trapline.vision.pose import Pose, shift
from trapline.vision.ranks import median, quantile
from trapline.vision.scale import resize
from trapline.vision.surfaces import BLUE_HUES, GREENISH_HUES, YELLOW_HUES, strongest

# The card's colour at a place is the median of this many cells across, of this many map pixels.
_MEDIAN_CELLS, _CELL_PX = 11, 4
# Keeps noise on a dark bench from being amplified.
_DARK_LEVEL = 30
# Skin is not far from yellow, but a grow light can give a card any hue.
_HUE_SLACK, _ODD_HUE_SLACK = 22, 8
_IS_CARD_HUE = np.isin(np.arange(256), [*YELLOW_HUES, *GREENISH_HUES, *BLUE_HUES])
_MIN_SATURATION = 45
_COVERING_INK = 30
# Fewer boxes are looked into one by one, which is quicker than summing a whole map.
_FEW_BOXES = 100
# An outline lies beyond the card's edge by about this share of the photo's length.
_OUTLINE_MARGIN = 0.007
# A sharp edge rises by this share of the card's level within three pixels, along this many.
_SHARP_STEP, _SHARP_PX = 0.25, 15
# Cameras burn their time stamps into this share of the top or bottom, sharp whatever the lens.
_STAMP_SHARE = 0.07


@dataclass(frozen=True, eq=False)
class FrameMaps:
    """Its maps are half the scan's size. The ledger measures everything in their pixels."""

    photo: Photo
    scan: Pixels
    framing: Framing

    @classmethod
    def of(cls, picture: Photo | Pixels, framing: Framing) -> "FrameMaps":
        photo = framing.viewport.fine_enough(Photo.of(picture))
        return cls(photo, framing.viewport.scan(photo), framing)

    @property
    def pixels(self) -> Pixels:
        """What was decoded of the framing's window."""
        return self.framing.viewport.window.cut(self.photo)

    def in_pixels(self, boxes: Boxes) -> Boxes:
        """Return where boxes in the maps lie in `pixels`."""
        cut_off = np.mod(self.framing.viewport.window[:2] * 2, self.photo.shrink)
        return self.photo.in_pixels(boxes / self.scale + cut_off)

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

    def cuts(self, boxes: Boxes) -> Mask:
        """Say of each box whether it reaches the edge of the maps."""
        return np.asarray((np.minimum(boxes[:, :2], self.size - boxes[:, 2:]) < 1).any(axis=1))

    @cached_property
    def size(self) -> tuple[int, int]:
        sides = self.framing.viewport.window.size
        width, height = (max(_CELL_PX, round(side * self.scale)) for side in sides)
        return width, height

    @cached_property
    def ink(self) -> Pixels:
        """How much each pixel of the card differs from those around it, in any light: 0 to 255."""
        card = cv2.resize(self._card, self.size)
        gain = (255 / (strongest(self._card) + np.float32(_DARK_LEVEL))).astype(np.float32)
        contrast = strongest(cv2.absdiff(self._small, card))
        ink = cv2.multiply(contrast, cv2.resize(gain, self.size), dtype=cv2.CV_8U)
        samples = ink[::5, ::5][self.inside[::5, ::5] > 0]
        noise = 2 + 3 * float(median(samples)) if len(samples) else 0
        return cv2.subtract(ink, np.full_like(ink, min(noise, 60))) & self._within_edges

    @cached_property
    def inside(self) -> Pixels:
        """255 within the outlines of the cards."""
        return outline.filled(self.framing.outlines_in(self._small), self.size)

    @cached_property
    def face(self) -> Pixels:
        """255 where the card is in view, in sun or shadow; 0 on a bench, a hand or glare."""
        return self.card_coloured & self._within_edges

    @cached_property
    def card_coloured(self) -> Pixels:
        face = self._coloured_like(self.colour)
        # Each of several cards may have a colour of its own.
        if len(outlines := self.framing.outlines_in(self._small)) > 1:
            for own in (outline.filled([one], self.size) for one in outlines):
                face |= own & self._coloured_like(self._colour_in(own))
        return face

    @cached_property
    def colour(self) -> Floats:
        """The card's hue, saturation and value. Yellow or blue wins, if there is any in view."""
        return self._colour_in(self.inside)

    @cached_property
    def has_sharp_marks(self) -> bool:
        """Whether anything shows sharply, be it an insect, print, dirt or the card's own edge."""
        stamp = round(_STAMP_SHARE * self.size[1])
        body = self._small[stamp : self.size[1] - stamp]
        steps = strongest(cv2.morphologyEx(body, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)))
        return bool(
            np.count_nonzero(steps > _SHARP_STEP * (self.colour[2] + _DARK_LEVEL)) >= _SHARP_PX
        )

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

    def _colour_in(self, mask: Pixels) -> Floats:
        cells = self._hsv[::3, ::3]
        inside = cv2.resize(mask, cells.shape[1::-1], interpolation=cv2.INTER_NEAREST) > 0
        cells = cells[inside] if inside.any() else cells.reshape(-1, 3)
        lit = cells[:, 2] >= 0.35 * quantile(cells[:, 2], 0.95)
        coloured = lit & has_card_hue(cells[:, 0]) & (cells[:, 1] >= _MIN_SATURATION)
        return median(cells[coloured if coloured.mean() > 0.1 else lit])

    def _coloured_like(self, colour: Floats) -> Pixels:
        hue, saturation, value = cv2.split(self._hsv)
        typical_hue, typical_saturation, typical_value = colour
        if typical_saturation < _MIN_SATURATION:
            alike = saturation < 1.5 * _MIN_SATURATION
        else:
            away = np.abs((np.arange(256) - typical_hue + 90) % 180 - 90)
            is_near = away <= np.where(_IS_CARD_HUE, _HUE_SLACK, _ODD_HUE_SLACK)
            alike = is_near.take(hue.astype(int)) & (saturation > 0.3 * typical_saturation)
        face = (alike & (value > 0.25 * typical_value)) * np.uint8(255)
        return cv2.resize(face, self.size, interpolation=cv2.INTER_NEAREST)

    @cached_property
    def _small(self) -> Pixels:
        return cv2.resize(self.scan, self.size)

    @cached_property
    def _card(self) -> Pixels:
        cells = resize(self._small, *(side // _CELL_PX for side in self.size))
        # Mirrored, so that a thin margin around the card does not pass for its colour.
        half = _MEDIAN_CELLS // 2
        cells = cv2.copyMakeBorder(cells, half, half, half, half, cv2.BORDER_REFLECT)
        return cv2.medianBlur(cells, _MEDIAN_CELLS)[half:-half, half:-half]

    @cached_property
    def _within_edges(self) -> Pixels:
        """The outlines without their margin. A side on the photo's own edge has none."""
        field, window = self.framing.viewport[:2]
        margin = 1 + round(_OUTLINE_MARGIN * max(field.size) * self.scale)
        left, top, right, bottom = np.not_equal(field, window).astype(int).tolist()
        mask = cv2.copyMakeBorder(self.inside, top, bottom, left, right, cv2.BORDER_CONSTANT)
        return (~spread(cv2.bitwise_not(mask), margin))[top:, left:][: self.size[1], : self.size[0]]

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


def touches(mask: Pixels, boxes: Boxes) -> Mask:
    """Say of each box whether it holds any of a mask."""
    if not len(boxes):
        return np.zeros(0, bool)
    size = np.array(mask.shape[::-1])[:, None]
    left, top = np.floor(boxes.T[:2]).clip(0, size).astype(int)
    right, bottom = np.ceil(boxes.T[2:]).clip(0, size).astype(int)
    if len(boxes) < _FEW_BOXES:
        sides = zip(top, bottom, left, right, strict=True)
        return np.array([mask[up:down, near:far].any() for up, down, near, far in sides])
    sums = cv2.integral(mask & 1)
    return sums[bottom, right] - sums[top, right] - sums[bottom, left] + sums[top, left] > 0


def painted(mask: Pixels, boxes: Boxes, value: int) -> Pixels:
    """Return a copy of a mask that has a value in and just around each box."""
    mask = mask.copy()
    for box in boxes:
        mask[window(box, margin_px=2)] = value
    return mask


def value_at(image: Pixels, points: Floats) -> Pixels:
    """Zero for points outside."""
    x, y = points.T
    inside = (x >= 0) & (y >= 0) & (x < image.shape[1]) & (y < image.shape[0])
    return np.where(inside, image[(y * inside).astype(int), (x * inside).astype(int)], 0)


def spread(image: Pixels, reach_px: int = 1) -> Pixels:
    return cv2.dilate(image, np.ones((2 * reach_px + 1,) * 2, np.uint8))


def filled(face: Pixels) -> Pixels:
    """The card with its holes, which are labels, writing and large insects."""
    filled = np.zeros_like(face)
    outlines = cv2.findContours(face, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    return cv2.drawContours(filled, outlines, -1, (255,), cv2.FILLED)


def has_card_hue(hue: Pixels) -> Mask:
    return np.take(_IS_CARD_HUE, hue)
