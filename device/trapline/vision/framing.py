"""Choose the part of a photo that is scanned, and the scale at which its card is seen."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from trapline.arrays import Boxes, Floats, Mask, Pixels
from trapline.bundle import DetectorSpec
from trapline.vision.boxes import centres, contains
from trapline.vision.finder import find_cards
from trapline.vision.outline import Outline, area, holds, hull, rectangle
from trapline.vision.photo import Photo, read_reduced
from trapline.vision.scale import grid_size, resize, scan_scale

WHOLE_PHOTO = (0.0, 0.0, 1.0, 1.0)
# A card that is photographed to fill the frame takes about this share of it. One that takes less
# is enlarged until it has as many pixels in the scan.
_USUAL_SHARE = 0.72
# Of the photo's length: an outline's margin, by which it may leave a window that is held.
_SLACK = 0.005
# Up to this scale, half a photo's width still gives a crop a quarter more pixels than the scan has.
HALF_SIZE_SCALE = 0.4


class Window(NamedTuple):
    """A rectangle of whole pixels of the photo."""

    left: int
    top: int
    right: int
    bottom: int

    @classmethod
    def of(cls, picture: Photo | Pixels, shares: Sequence[float] = WHOLE_PHOTO) -> "Window":
        corners = np.multiply(shares, Photo.of(picture).size * 2)
        left, top, right, bottom = corners.astype(int).tolist()
        return cls(left, top, max(right, left + 1), max(bottom, top + 1))

    @property
    def size(self) -> tuple[int, int]:
        return self.right - self.left, self.bottom - self.top

    def cut(self, picture: Photo | Pixels) -> Pixels:
        """Return what was decoded of this window, which is smaller for a reduced photo."""
        photo = Photo.of(picture)
        left, top = (side // photo.shrink for side in self[:2])
        right, bottom = (math.ceil(side / photo.shrink) for side in self[2:])
        return photo.pixels[top:bottom, left:right]

    def around(self, points: Floats) -> "Window":
        """Return the part of this window that holds the points."""
        low = np.maximum(np.floor(points.min(axis=0)), self[:2])
        high = np.minimum(np.ceil(points.max(axis=0)), self[2:])
        # Halving a side of odd length takes OpenCV five times as long.
        high -= ((high - low) % 2 == 1) & (high - low > 1) & (high - low < self.size)
        return Window(*np.r_[low, high].astype(int).tolist())

    def full_scale(self, spec: DetectorSpec) -> float:
        """Return the scale at which it fills a scan."""
        return scan_scale(*self.size, spec.scan_megapixels, spec.min_scale)


class Viewport(NamedTuple):
    """What is scanned of a photo. A trap keeps it for as long as a card hangs."""

    # The photo, or the part of it that `camera.roi` sets.
    field: Window
    window: Window
    # Scan pixels to one of the photo's.
    scale: float
    # How many times as fine as the bundle's own scan that is, for a card too large for it.
    zoom: float = 1.0

    @classmethod
    def of(cls, field: Window, window: Window, scale: float, spec: DetectorSpec) -> "Viewport":
        """Limit the scale, so that the card is no smaller nor the scan larger than the field's."""
        return cls(field, window, min(max(scale, field.full_scale(spec)), window.full_scale(spec)))

    @classmethod
    def whole(cls, field: Window, spec: DetectorSpec) -> "Viewport":
        return cls(field, field, field.full_scale(spec))

    def zoomed(self, zoom: float) -> "Viewport":
        return self._replace(scale=self.scale * (zoom / self.zoom), zoom=zoom)

    def fine_enough(self, photo: Photo) -> Photo:
        """Return the photo, at full size unless half of that leaves its scan pixels to spare."""
        return photo if self.scale <= HALF_SIZE_SCALE else photo._replace(pixels=photo.whole())

    def scan(self, picture: Photo | Pixels) -> Pixels:
        return resize(self.window.cut(picture), *grid_size(self.window.size, self.scale))


@dataclass(frozen=True, eq=False)
class Framing:
    """Where the cards lie in a photo, and how they are scanned."""

    viewport: Viewport
    # In the photo's pixels, largest first. Empty if there is no card.
    outlines: list[Outline]

    @property
    def outline(self) -> Outline | None:
        """One outline around all the cards."""
        return hull(np.concatenate(self.outlines)) if self.outlines else None

    def outlines_in(self, scan: Pixels) -> list[Outline]:
        window = self.viewport.window
        zoom = np.divide(scan.shape[1::-1], window.size)
        return [(one - window[:2]) * zoom for one in self.outlines]

    def on_card(self, boxes: Boxes) -> Mask:
        """Say of each box, in the window's pixels, whether its centre lies on a card."""
        middles = centres(boxes) + self.viewport.window[:2]
        on_card = np.zeros(len(boxes), bool)
        for outline in self.outlines:
            on_card |= holds(outline, middles)
        return on_card

    def zoomed(self, zoom: float) -> "Framing":
        return Framing(self.viewport.zoomed(zoom), self.outlines)

    def held_to(self, held: Viewport, spec: DetectorSpec) -> "Framing":
        """Keep an earlier viewport of the same field. Its window grows if a card has left it."""
        field, window = self.viewport.field, held.window
        if held.field != field:
            return self
        reach = window + _SLACK * max(field.size) * np.array([-1, -1, 1, 1])
        if not all(contains(reach, outline).all() for outline in self.outlines):
            window = field.around(np.reshape([window, self.viewport.window], (4, 2)))
        return Framing(Viewport.of(field, window, held.scale, spec), self.outlines)


def frame_card(
    picture: Photo | Pixels, spec: DetectorSpec, roi: Sequence[float] = WHOLE_PHOTO
) -> Framing:
    """Find the cards and fit a scan to them. A region of interest is itself taken for the card."""
    photo = Photo.of(picture)
    field = Window.of(photo, roi)
    outlines = [rectangle(*field)]
    if tuple(roi) == WHOLE_PHOTO:
        zoom = np.divide(photo.size, photo.pixels.shape[1::-1])
        outlines = [one * zoom for one in find_cards(photo.pixels)]
    if not outlines:
        return Framing(Viewport.whole(field, spec), [])
    window = field.around(np.concatenate(outlines))
    scale = math.sqrt(_USUAL_SHARE * spec.scan_megapixels * 1e6 / area(outlines[0]))
    return Framing(Viewport.of(field, window, scale, spec), outlines)


class FramedPhoto(NamedTuple):
    photo: Photo
    framing: Framing


def read_framed(path: Path, spec: DetectorSpec, may_halve: bool) -> FramedPhoto:
    """Decode a file, at half size if its card then still has pixels to spare, and frame it."""
    photo = read_reduced(
        path, lambda size: may_halve and Window(0, 0, *size).full_scale(spec) <= HALF_SIZE_SCALE
    )
    framing = frame_card(photo, spec)
    return FramedPhoto(framing.viewport.fine_enough(photo), framing)
