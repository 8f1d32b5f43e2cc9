"""Measure a card's marks: the insects, dirt and print that stand out from its ground."""

import math
from collections.abc import Sequence
from functools import cached_property

import cv2
import numpy as np

from trapline.arrays import Floats, Indices, Mask, Pixels
from trapline.vision.outline import Outline, filled
from trapline.vision.surfaces import DARK_LEVEL, level_of

# Marks are measured in cells of this many scan pixels, against the median of 9 half cells across.
_CELL_PX, _GROUND_CELLS = 32, 9
# Cameras burn their time stamps into this share of the top or bottom, sharp whatever the lens.
_STAMP_SHARE = 0.07
# This share of the scan's length is left out along a card's own edges.
_RIM_SHARE = 0.03
# Edges are measured in the cells with the most detail, if they have this share of the most.
_EDGE_CELLS, _EDGE_SHARE = 16, 0.4
# The slope that rounding to whole levels gives to the softest gradient.
_ROUNDING = 0.6
# At half the scan's size, a whitefly's rim has more pixels than this.
SPECK_PX = 6
# Bare card differs from its ground by less than the first contrast, a clear mark by the second.
_BARE, _CLEAR = 0.1, 0.25


class Marks:
    """Contrasts are shares of the card's level, so that the strength of the light cancels.

    Without outlines, all of the scan is card.
    """

    def __init__(self, scan: Pixels, outlines: list[Outline] | None = None) -> None:
        self._scan = scan
        self._half = cv2.resize(scan, (scan.shape[1] // 2, scan.shape[0] // 2))
        self._cells = scan.shape[1] // _CELL_PX, scan.shape[0] // _CELL_PX
        self._on_card = _inner_cells(outlines, self._cells)
        self._ground = cv2.medianBlur(self._resized(2), _GROUND_CELLS)
        self.colour: Floats = np.median(self._ground[::2, ::2][self._on_card], axis=0)

    @cached_property
    def contrast(self) -> float:
        """That of the strongest mark. It is about 0.8 for an insect, and a veil lowers it."""
        return float(self._peaks.max())

    @cached_property
    def bare_share(self) -> float:
        """The share of the card that bears no mark."""
        departures = cv2.resize(self._departure, self._cells, interpolation=cv2.INTER_NEAREST)
        return float((departures < _BARE * self._levels)[self._on_card].mean())

    @cached_property
    def is_two_toned(self) -> bool:
        """Whether it is light and dark with little between, as a crowded card is and fur is not."""
        levels = self.samples[:, 2] / max(1, np.quantile(self.samples[:, 2], 0.9))
        light, between = (levels > 0.85).mean(), ((levels > 0.6) & (levels <= 0.85)).mean()
        return bool(light >= max(0.3, 1.5 * between))

    @cached_property
    def unevenness(self) -> float:
        """The range of the middle half of the ground's levels, over their median."""
        low, middle, high = np.quantile(self._levels[self._on_card], (0.25, 0.5, 0.75))
        return float((high - low) / middle)

    @cached_property
    def colourfulness(self) -> int:
        """The most by which a pixel's channels differ, in levels. It is 0 in a grey picture."""
        blue, green, red = cv2.split(self._half)
        spread = cv2.max(cv2.absdiff(blue, green), cv2.absdiff(red, green))
        return int(self._cell_peaks(spread)[self._on_card].max())

    @cached_property
    def samples(self) -> Pixels:
        """Four pixels from each cell, with their channels sorted from weakest to strongest."""
        return np.sort(self._resized(2)[self._on_card.repeat(2, 0).repeat(2, 1)], axis=1)

    @cached_property
    def blur_px(self) -> float:
        """The width of the marks' edges, as the sigma of a Gaussian blur, in scan pixels.

        Blurring an edge of width s by t leaves it a slope in proportion to 1 / sqrt(s^2 + t^2).
        So its slopes under two known blurs give s, whatever its contrast.
        """
        grey = cv2.transform(self._half, np.full((1, 3), 1 / 3))
        detail = self._cell_peaks(cv2.absdiff(cv2.blur(grey, (3, 3)), cv2.blur(grey, (9, 9))))
        detail = np.where(self._on_card, detail, -1.0).ravel()
        cells = np.argsort(-detail, kind="stable")[:_EDGE_CELLS]
        cells = cells[detail[cells] >= _EDGE_SHARE * detail.max()]
        ratios = [self._slope_ratio(*divmod(cell, self._cells[0])) for cell in cells.tolist()]
        squared = float(np.quantile(ratios, 0.6)) ** 2
        return math.sqrt(max(0, 4 - squared) / (squared - 1)) if squared > 1 else math.inf

    @cached_property
    def spots(self) -> float:
        """The contrast of the strongest spot, which is what blur or fog leaves of an insect.

        A spot curves in both directions. A shadow's edge, a streak and the light's fall do not.
        """
        small = cv2.resize(
            self._half, np.multiply(self._cells, 4).tolist(), None, 0, 0, cv2.INTER_AREA
        )
        strongest = 0.0
        for sigma in (1.5, 4):
            soft = cv2.GaussianBlur(small.astype(np.float32), (0, 0), sigma)
            xx, yy, xy = (cv2.Sobel(soft, -1, *way, scale=0.25) for way in ((2, 0), (0, 2), (1, 1)))
            lesser_curve = level_of(np.abs(xx + yy) / 2 - np.hypot((xx - yy) / 2, xy))
            # A Gaussian spot of this size and of contrast c curves by c / (4 sigma^2).
            spots = self._cell_peaks(lesser_curve) * 4 * sigma**2 / self._levels
            inner = _inner(self._on_card, math.ceil(sigma / 2))
            strongest = max(strongest, float(spots[inner].max()))
        return strongest

    @cached_property
    def rims(self) -> Sequence[Indices]:
        """The pixels around each clear mark, at half the scan's size."""
        least = np.where(self._on_card, self._levels * min(_CLEAR, self.contrast / 2), 255)
        size = self._half.shape[1::-1]
        least = cv2.resize(least.astype(np.uint8), size, interpolation=cv2.INTER_NEAREST)
        ink = cv2.compare(self._departure, least, cv2.CMP_GT)
        return cv2.findContours(ink, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]

    @cached_property
    def specks(self) -> float:
        """The number of tiny marks to a cell. Plaster and gravel have several."""
        return float(sum(len(rim) < SPECK_PX for rim in self.rims) / self._on_card.sum())

    @cached_property
    def marked_share(self) -> float:
        """The share of the card's cells that hold a clear mark."""
        return float((self._peaks >= _CLEAR).mean())

    @cached_property
    def _departure(self) -> Pixels:
        ground = cv2.resize(self._ground, self._half.shape[1::-1])
        blue, green, red = cv2.split(cv2.absdiff(self._half, ground))
        return cv2.max(cv2.max(blue, green), red)

    @cached_property
    def _levels(self) -> Floats:
        return level_of(self._ground[::2, ::2]) + np.float32(DARK_LEVEL)

    @cached_property
    def _peaks(self) -> Floats:
        return (self._cell_peaks(cv2.blur(self._departure, (2, 2))) / self._levels)[self._on_card]

    def _resized(self, px_a_cell: int) -> Pixels:
        return cv2.resize(self._half, (px_a_cell * self._cells[0], px_a_cell * self._cells[1]))

    def _cell_peaks(self, values: Floats) -> Floats:
        columns, rows = self._cells
        strips = values.reshape(rows, -1, values.shape[1]).max(axis=1)
        return strips.reshape(rows, columns, -1).max(axis=2)

    def _slope_ratio(self, row: int, column: int) -> float:
        """Return a cell's steepest slope under a blur of 1 pixel, over that under one of 2."""
        top, left = (max(0, index * _CELL_PX - _CELL_PX // 2) for index in (row, column))
        patch = self._scan[top : top + 2 * _CELL_PX, left : left + 2 * _CELL_PX]
        grey = cv2.transform(patch.astype(np.float32), np.full((1, 3), 1 / 3))
        fine, coarse = (_slopes(cv2.GaussianBlur(grey, (0, 0), t))[8:-8, 8:-8] for t in (1, 2))
        # Sensor noise is steep too, however bad the focus. It shows where the patch is flattest.
        noise = np.partition(fine.ravel(), fine.size // 10)[fine.size // 10]
        return float((fine.max() - max(3 * noise, _ROUNDING)) / max(coarse.max(), 1e-3))


def _inner_cells(outlines: list[Outline] | None, cells: tuple[int, int]) -> Mask:
    """Mark the cells on the card, away from its own edges and from any time stamp."""
    inner = np.ones(cells[::-1], bool)
    if outlines is not None:
        # An outline's margin grows with the scan, and at its border too the card may end.
        reach = math.ceil(_RIM_SHARE * max(cells))
        inner = _inner(filled([one / _CELL_PX for one in outlines], cells) > 0, reach)
    unstamped = inner.copy()
    rows = round(_STAMP_SHARE * len(inner))
    unstamped[:rows] = unstamped[len(inner) - rows :] = False
    return next(one for one in (unstamped, inner, np.ones_like(inner)) if one.any())


def _inner(mask: Mask, reach: int) -> Mask:
    """Take the rim off a mask, unless nothing would be left."""
    kernel = np.ones((2 * reach + 1,) * 2, np.uint8)
    inner = cv2.erode(mask.astype(np.uint8), kernel, borderValue=(0,)) > 0
    return np.asarray(inner) if inner.any() else mask


def _slopes(grey: Floats) -> Floats:
    return cv2.magnitude(*(cv2.Sobel(grey, -1, *way, ksize=1) for way in ((1, 0), (0, 1))))
