"""Measure a card's marks: the insects, dirt and print that stand out from its ground."""

import math
from functools import cached_property

import cv2
import numpy as np

from trapline.arrays import Floats, Indices, Mask, Pixels
from trapline.vision.blur import edge_blur_px
from trapline.vision.outline import Outline, filled
from trapline.vision.ranks import median
from trapline.vision.surfaces import DARK_LEVEL, level_of, strongest

# Marks are measured in cells of this many scan pixels, against the ground of the cells around.
_CELL_PX = 32
# Cameras burn their time stamps into this share of the top or bottom, sharp whatever the lens.
_STAMP_SHARE = 0.07
# This share of the scan's length is left out along a card's own edges.
_RIM_SHARE = 0.03
# Edges are measured in the cells with the most detail, if they have this share of the most.
_EDGE_CELLS, _EDGE_SHARE = 16, 0.4
# Compression leaves the channels of a grey picture this many levels apart.
GREY_LEVELS = 5


class Marks:
    """Contrasts are shares of the card's level, so that the strength of the light cancels.

    Without outlines, all of the scan is card.
    """

    def __init__(self, scan: Pixels, outlines: list[Outline] | None = None) -> None:
        self.scan = scan
        self.half = cv2.resize(scan, (scan.shape[1] // 2, scan.shape[0] // 2))
        self._cells = scan.shape[1] // _CELL_PX, scan.shape[0] // _CELL_PX
        self._on_card = _inner_cells(outlines, self._cells)
        self._ground = self._half_cells = self._resized(2)
        # Three medians of 5 half cells do much as one of 9, in a fifth of the time.
        for _ in range(3):
            self._ground = cv2.medianBlur(self._ground, 5)
        self.colour = median(_where(self._ground[::2, ::2], self._on_card))

    @cached_property
    def contrast(self) -> float:
        """That of the strongest mark. It is about 0.8 for an insect, and a veil lowers it."""
        return float(self._contrasts(slice(0, self._cells[1])).max())

    def has_contrast(self, least: float) -> bool:
        """Say whether any mark reaches a contrast. Usually the most detailed one does."""
        row = int(self._edge_cells[0]) // self._cells[0]
        # The rows on either side are taken too, since the ground is interpolated.
        top = max(0, row - 1)
        in_row = float(self._contrasts(slice(top, row + 2))[row - top].max())
        return in_row >= least or self.contrast >= least

    @cached_property
    def is_grey(self) -> bool:
        """Whether no pixel of the card has any colour, as under an infrared lamp."""
        if np.ptp(self.colour) > GREY_LEVELS:
            return False
        blue, green, red = cv2.split(self.half)
        spread = cv2.max(cv2.absdiff(blue, green), cv2.absdiff(red, green))
        return bool(self._cell_peaks(spread)[self._on_card].max() <= GREY_LEVELS)

    @cached_property
    def samples(self) -> Pixels:
        """Four pixels from each cell, with their channels sorted from weakest to strongest."""
        blue, green, red = _where(self._half_cells, self._on_card.repeat(2, 0).repeat(2, 1)).T
        low, high = np.minimum(blue, green), np.maximum(blue, green)
        return np.column_stack([np.minimum(low, red), red.clip(low, high), np.maximum(high, red)])

    @cached_property
    def blur_px(self) -> float:
        """The width of the marks' edges, as the sigma of a Gaussian blur, in scan pixels."""
        return edge_blur_px(self._patches(self._edge_cells))

    @cached_property
    def spots(self) -> float:
        """The contrast of the strongest spot, which is what blur or fog leaves of an insect.

        A spot curves in both directions. A shadow's edge, a streak and the light's fall do not.
        """
        small = cv2.resize(
            self.half, np.multiply(self._cells, 4).tolist(), None, 0, 0, cv2.INTER_AREA
        )
        most = 0.0
        for sigma in (1.5, 4):
            soft = cv2.GaussianBlur(small.astype(np.float32), (0, 0), sigma)
            xx, yy, xy = (cv2.Sobel(soft, -1, *way, scale=0.25) for way in ((2, 0), (0, 2), (1, 1)))
            lesser_curve = level_of(np.abs(xx + yy) / 2 - np.hypot((xx - yy) / 2, xy))
            # A Gaussian spot of this size and of contrast c curves by c / (4 sigma^2).
            spots = self._cell_peaks(lesser_curve) * 4 * sigma**2 / self._levels
            inner = _inner(self._on_card, math.ceil(sigma / 2))
            most = max(most, float(spots[inner].max()))
        return most

    @cached_property
    def _edge_cells(self) -> Indices:
        """The cells with the most detail, the best first."""
        blue, green, red = cv2.split(self.half)
        grey = cv2.addWeighted(cv2.addWeighted(blue, 0.5, green, 0.5, 0), 2 / 3, red, 1 / 3, 0)
        detail = self._cell_peaks(cv2.absdiff(cv2.blur(grey, (3, 3)), cv2.blur(grey, (9, 9))))
        detail = np.where(self._on_card, detail, np.int16(-1)).ravel()
        cells = np.argsort(-detail, kind="stable")[:_EDGE_CELLS]
        return np.asarray(cells[detail[cells] >= _EDGE_SHARE * detail.max()])

    @cached_property
    def _levels(self) -> Floats:
        return level_of(self._ground[::2, ::2]) + np.float32(DARK_LEVEL)

    def _resized(self, px_a_cell: int) -> Pixels:
        return cv2.resize(self.half, (px_a_cell * self._cells[0], px_a_cell * self._cells[1]))

    def _contrasts(self, rows: slice) -> Floats:
        """Return the strongest contrast in each cell of some rows, or 0 off the card."""
        part = self.half[rows.start * _CELL_PX // 2 : rows.stop * _CELL_PX // 2]
        ground = cv2.resize(self._ground[2 * rows.start : 2 * rows.stop], part.shape[1::-1])
        departure = cv2.blur(strongest(cv2.absdiff(part, ground)), (2, 2))
        return self._cell_peaks(departure) / self._levels[rows] * self._on_card[rows]

    def _cell_peaks(self, values: Floats) -> Floats:
        side = values.shape[1] // self._cells[0]
        strips = values.reshape(-1, side, values.shape[1]).max(axis=1)
        # NumPy is far faster across rows than along them.
        return np.asarray(strips.T.copy().reshape(self._cells[0], side, -1).max(axis=1).T)

    def _patches(self, cells: Indices) -> Pixels:
        """Return a square of the scan around each cell, two cells wide."""
        middles = (np.column_stack(np.divmod(cells, self._cells[0])) + 0.5) * _CELL_PX - 0.5
        size = 2 * _CELL_PX, 2 * _CELL_PX
        return np.stack([cv2.getRectSubPix(self.scan, size, (x, y)) for y, x in middles.tolist()])


def _where(pixels: Pixels, mask: Mask) -> Pixels:
    return pixels.reshape(-1, 3).compress(mask.ravel(), axis=0)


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
