"""Give a plain surface the outline that it would have as a card, and weigh whether it is one.

A side cuts only if what lies beyond it is clearly not the card, in sun or in shadow. In doubt the
outline reaches to the frame, since a bit of table costs less than an insect that is lost.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from trapline.arrays import Floats, Indices, Mask
from trapline.vision.outline import Outline, cut, distances, filled, four_sides, rectangle
from trapline.vision.ranks import quantile
from trapline.vision.surfaces import DARK_LEVEL, Sketch, Surface, paint_of

# Gaps in tint. Within the first, two colours are one paint. Past the second they are two; for
# white, which shade turns blue, that takes the third.
_SAME_TINT, _OTHER_TINT, _OTHER_THAN_WHITE = 0.16, 0.2, 0.4
# Shares of the card's level: the deepest shadow on it, the sharpest step within one surface, and
# the least by which a white card outshines a white table.
SHADOW, PLAIN_STEP, FAINT_STEP = 0.25, 0.25, 0.04
# A grey bench has a white card's tint, so on white a shadow is believed only down to this share.
_SHADOW_ON_WHITE = 0.4
# A side is an edge if it shows along this share of its length, both near it and far beyond it:
# past a grid line the card goes on. These are sketch pixels.
_EDGE_SHARE, _NEAR_PX, _FAR_PX = 0.7, 4, 12
_ALONG = np.linspace(0, 1, 24)[:, None]
# How much of its outline a card fills; an ellipse, such as a leaf, fills 0.79. What is large and
# yellow, or has four straight edges, is nearly always a card, so more of it may be hidden.
FILL, _HIDDEN_FILL = 0.86, 0.65
# Even on a crowded card, this share is bare and in one piece.
_BARE = 0.4
# Shares of the frame.
SMALL, LARGE, MOST, NEARLY_ALL = 0.025, 0.1, 0.5, 0.7
# In sketch pixels: a margin for insects that hang over the rim, and the widest gap in a surface.
_MARGIN_PX, _BRIDGE_PX = 1, 9

_Points = tuple[Indices, Indices]


@dataclass(frozen=True, eq=False)
class Shape:
    """A surface, with the outline that it would have as a card."""

    outline: Outline
    face: Mask
    colour: Floats
    edges: int
    # Of the frame, and of the outline.
    share: float
    fill: float
    # Against the brightest part within the outline. A card is no dark backdrop.
    brightness: float
    # The share of its edges that it reaches. A round thing touches each in one place only.
    straightness: float

    @cached_property
    def is_card(self) -> bool:
        if paint_of(self.colour) == "yellow" and self.share >= LARGE:
            return self.fill >= _HIDDEN_FILL and (self.edges >= 2 or self.share >= MOST)
        if self.edges >= 3:
            is_bounded = self.straightness >= _EDGE_SHARE
        else:
            # The sky has one edge, and would pass for a fresh card. A white one must show marks.
            may_be_sky = self.edges < 2 and paint_of(self.colour)
            is_bounded = self.share >= (NEARLY_ALL if may_be_sky else MOST)
        is_whole = self.fill >= (_HIDDEN_FILL if self.edges == len(self.outline) == 4 else FILL)
        is_one_piece = _share_of(self.face) >= _BARE * self.share
        return is_bounded and is_whole and is_one_piece and self.brightness >= MOST


def by_tint(sketch: Sketch, surface: Surface) -> Shape:
    """Outline a surface together with all of its tint that adjoins it."""
    gap = sketch.tint_gap(surface.colour)
    light, plain = sketch.levels / _level(surface), sketch.plain(PLAIN_STEP)
    is_painted = paint_of(surface.colour)
    other, shadow = (_OTHER_TINT, SHADOW) if is_painted else (_OTHER_THAN_WHITE, _SHADOW_ON_WHITE)
    lit = light > shadow
    alike = (gap < _SAME_TINT) & lit & plain
    parts = cv2.connectedComponents(_closed(alike | surface.mask).astype(np.uint8))[1]
    face = np.asarray(parts == parts.flat[surface.mask.argmax()])

    def is_edge(inner: _Points, outer: _Points) -> Mask:
        # Vignetting changes the tint too, but with no step.
        step = np.abs(_tints(sketch, outer) - _tints(sketch, inner)).max(axis=0)
        return np.asarray(~lit[outer] | (gap[outer] > other) & ((step > other) | ~face[inner]))

    # A bench that is not dark enough to be cut off must not count against the card either.
    like_it = (gap < other) & (light > SHADOW) & plain
    return _shape(sketch, surface, face, like_it, is_edge)


def by_step(sketch: Sketch, surface: Surface) -> Shape:
    """Outline a surface by any slight change: beyond it, it is darker, busy or more colourful.

    A printed panel gets no edges so, since the card around it is lighter and paler.
    """
    plain = sketch.plain(PLAIN_STEP)

    def is_edge(inner: _Points, outer: _Points) -> Mask:
        darker = sketch.levels[outer] < (1 - FAINT_STEP) * sketch.levels[inner]
        within, beyond = (np.ptp(_tints(sketch, points), axis=0) for points in (inner, outer))
        return np.asarray(darker | (beyond > within + _SAME_TINT) | ~plain[outer])

    return _shape(sketch, surface, _closed(surface.mask), plain, is_edge)


def by_rim(sketch: Sketch, island: Surface) -> Shape:
    """Outline something that a plain table surrounds, so that each of its sides is an edge."""
    return _shape(sketch, island, island.mask, island.mask, lambda inner, _: inner[0] >= 0)


def _shape(
    sketch: Sketch,
    surface: Surface,
    face: Mask,
    like_it: Mask,
    is_edge: Callable[[_Points, _Points], Mask],
) -> Shape:
    frame = rectangle(0, 0, *sketch.size)
    rims = cv2.findContours(face.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    # Each point stands for its whole pixel.
    points = (np.concatenate(rims) + rectangle(0, 0, 1, 1)).reshape(-1, 2)
    sides = four_sides(points, frame)
    corners = cut(frame, sides)
    # A side that lies wholly beyond the frame has no corners on it.
    on_side = np.abs(distances(corners, sides)).T < 1e-3
    sides = sides[on_side.sum(axis=1) >= 2]
    ends = np.reshape([corners[one][[0, -1]] for one in on_side if one.sum() >= 2], (-1, 2, 2))
    along = ends[:, :1] + _ALONG * (ends[:, 1:] - ends[:, :1])
    inner, near, far = (
        _at(along + reach * sides[:, None, :2], sketch) for reach in (_NEAR_PX, -_NEAR_PX, -_FAR_PX)
    )
    seen = np.minimum(*(is_edge(inner, one).mean(axis=1) for one in (near, far))) >= _EDGE_SHARE
    edges, straightness = sides[seen], _share_of(face[inner][seen]) if seen.any() else 1
    inside = filled([cut(frame, edges)], sketch.size) > 0
    fill = _share_of((face | _closed(like_it))[inside])
    # A plain surface ends a pixel short of its edge.
    outline = cut(frame, edges + np.array([0, 0, 1 + _MARGIN_PX]))
    brightness = _level(surface) / float(quantile(sketch.levels[inside][::7], 0.95))
    share = _share_of(inside)
    return Shape(outline, face, surface.colour, len(edges), share, fill, brightness, straightness)


def _at(points: Floats, sketch: Sketch) -> _Points:
    whole = np.minimum(np.maximum(points, 0).astype(int), np.subtract(sketch.size, 1))
    return whole[..., 1], whole[..., 0]


def _tints(sketch: Sketch, points: _Points) -> Floats:
    return sketch.tints[:, points[0], points[1]]


def _level(surface: Surface) -> float:
    return float(surface.colour.max()) + DARK_LEVEL


def _share_of(mask: Mask) -> float:
    return int(np.count_nonzero(mask)) / max(1, mask.size)


def _closed(mask: Mask) -> Mask:
    """Bridge what the median has left of grid lines, creases and insects."""
    kernel = np.ones((_BRIDGE_PX, _BRIDGE_PX), np.uint8)
    return np.asarray(cv2.morphologyEx(mask.astype(np.uint8), cv2.MORPH_CLOSE, kernel) > 0)
