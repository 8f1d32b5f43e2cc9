"""Find the cards in a photo. A card is a plain surface that straight edges or the frame bound.

A side cuts only if what lies beyond it is clearly not the card, in sun or in shadow. In doubt the
outline reaches to the frame, since a bit of table costs less than an insect that is lost.
"""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from trapline.arrays import Floats, Indices, Mask, Pixels
from trapline.vision.outline import Outline, area, cut, distances, filled, four_sides, rectangle
from trapline.vision.surfaces import MEDIAN_PX, Sketch, Surface, level_of, paint_of

# Gaps in tint. Within the first, two colours are one paint. Past the second they are two; for
# white, which shade turns blue, that takes the third.
_SAME_TINT, _OTHER_TINT, _OTHER_THAN_WHITE = 0.16, 0.2, 0.4
# Shares of the card's level: the deepest shadow on it, the sharpest step within one surface, and
# the least by which a white card outshines a white table.
_SHADOW, _PLAIN_STEP, _FAINT_STEP = 0.25, 0.25, 0.04
# Around a white card, the light on a white table varies by less than this share.
_UNEVEN = 0.12
# A side is an edge if it shows along this share of its length, both near it and far beyond it:
# past a grid line the card goes on. These are sketch pixels.
_EDGE_SHARE, _NEAR_PX, _FAR_PX = 0.7, 4, 12
# How much of its outline a card fills; an ellipse, such as a leaf, fills 0.79. What is large and
# yellow, or has four straight edges, is nearly always a card, so more of it may be hidden.
_FILL, _HIDDEN_FILL = 0.86, 0.65
# Shares of the frame.
_LARGE, _MOST, _NEARLY_ALL = 0.1, 0.5, 0.7
# In sketch pixels: for a card's rim, and the insects that hang over it.
_MARGIN_PX = 1.0

_Points = tuple[Indices, Indices]


@dataclass(frozen=True, eq=False)
class _Shape:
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

    @property
    def is_card(self) -> bool:
        if paint_of(self.colour) == "yellow" and self.share >= _LARGE:
            return self.fill >= _HIDDEN_FILL and (self.edges >= 2 or self.share >= _MOST)
        if self.edges >= 3:
            is_bounded = self.straightness >= _EDGE_SHARE
        else:
            # The sky has one edge, and so may a wall. Each edge lets a card be smaller.
            is_bounded = self.share >= (_MOST if self.edges == 2 else _NEARLY_ALL)
        is_whole = self.fill >= (_HIDDEN_FILL if self.edges == 4 else _FILL)
        is_one_piece = self.face.mean() >= _MOST * self.share
        return is_bounded and is_whole and is_one_piece and self.brightness >= _MOST


def find_cards(pixels: Pixels) -> list[Outline]:
    """Return the outline of each card in a photo, in its pixels, largest first."""
    sketch = Sketch(pixels)
    surfaces = sketch.surfaces(sketch.plain(_PLAIN_STEP))
    painted = _shapes(sketch, [one for one in surfaces if paint_of(one.colour)])
    cards = _with_their_like([one for one in painted if one.is_card], painted)
    if not any(one.share >= _MOST for one in cards):
        pale = _shapes(sketch, [one for one in surfaces if not paint_of(one.colour)][:3])
        pale = [one for one in pale if one.is_card and one.share >= _LARGE / 4]
        if cards:
            cards += _beside(sketch, pale, cards)
        elif any(one.edges >= 3 for one in pale):
            cards = [one for one in pale if one.edges >= 3]
        else:
            panels = _panels(sketch, surfaces)
            is_sure = not pale or all(_is_on_even_ground(sketch, one) for one in panels)
            cards = panels if panels and is_sure else pale
    to_photo = np.divide(pixels.shape[1::-1], sketch.size)
    return sorted((one.outline * to_photo for one in cards), key=area, reverse=True)


def _with_their_like(cards: list[_Shape], shapes: list[_Shape]) -> list[_Shape]:
    """Keep the cards that are no mere specks, and any piece that a stem or a leaf cuts off."""
    if not cards:
        return []
    main = max(cards, key=lambda one: one.share)
    return [
        one
        for one in shapes
        if one.face.sum() >= _LARGE * main.face.sum()
        and (paint_of(one.colour) == paint_of(main.colour) != "greenish" or one in cards)
        and (paint_of(one.colour) != "greenish" or one is main or one.edges == 4)
    ]


def _beside(sketch: Sketch, pale: list[_Shape], painted: list[_Shape]) -> list[_Shape]:
    """Keep the white cards beside coloured ones. Most that is white there is a table or a tag."""
    taken = filled([one.outline for one in painted], sketch.size)
    return [
        one
        for one in pale
        if one.edges == 4
        and one.share >= _MOST * max(card.share for card in painted)
        and (filled([one.outline], sketch.size) & taken).sum() < _MOST * taken.sum()
    ]


def _panels(sketch: Sketch, surfaces: list[Surface]) -> list[_Shape]:
    """Find cards whose colour hardly sets them off, by a slight change on all four sides.

    Beyond them it is darker, or busy, or of another colour. Print is darker than what is beyond it.
    """
    busy = ~sketch.plain(_PLAIN_STEP)

    def is_edge(inner: _Points, outer: _Points) -> Mask:
        darker = sketch.levels[outer] < (1 - _FAINT_STEP) * sketch.levels[inner]
        tinted = (
            np.ptp(sketch.tints[outer], axis=1) > np.ptp(sketch.tints[inner], axis=1) + _SAME_TINT
        )
        return np.asarray(darker | tinted | busy[outer])

    for found in (surfaces, sketch.surfaces(sketch.plain(_FAINT_STEP))):
        shapes = [
            _shape(sketch, one, _closed(one.mask), ~busy, is_edge)
            for one in found
            if _LARGE / 4 <= one.mask.mean() < _NEARLY_ALL
        ]
        for main in shapes:
            if main.edges == 4 and main.is_card and main.share >= _LARGE and main.fill >= _FILL:
                # The part of a card that lies in shadow has three such sides.
                least = _SHADOW * main.colour.max()
                return [one for one in shapes if one.edges >= 3 and one.colour.max() >= least]
    return []


def _is_on_even_ground(sketch: Sketch, panel: _Shape) -> bool:
    """Say whether it is equally light all around. If not, a side may be the edge of a shadow."""
    inside = filled([panel.outline], sketch.size)
    around = cv2.dilate(inside, np.ones((2 * _NEAR_PX + 1,) * 2, np.uint8)) > inside
    if panel.edges < 4 or len(panel.outline) != 4 or not around.any():
        return False
    darkest, lightest = np.quantile(sketch.levels[around], (0.05, 0.95))
    return bool(
        darkest > (1 - _UNEVEN) * lightest and lightest < np.median(sketch.levels[panel.face])
    )


def _shapes(sketch: Sketch, surfaces: list[Surface]) -> list[_Shape]:
    """Outline each surface that is not part of an earlier one, unless it is far brighter."""
    shapes: list[_Shape] = []
    for surface in surfaces:
        as_bright = [one for one in shapes if one.colour.max() >= _MOST * surface.colour.max()]
        if not any(one.face[surface.mask].mean() > _MOST for one in as_bright):
            shapes.append(_by_tint(sketch, surface))
    return shapes


def _by_tint(sketch: Sketch, surface: Surface) -> _Shape:
    """Outline a surface together with all of its tint that adjoins it."""
    gap = sketch.tint_gap(surface.colour)
    lit = sketch.levels > _SHADOW * np.median(sketch.levels[surface.mask])
    other = _OTHER_TINT if paint_of(surface.colour) else _OTHER_THAN_WHITE
    alike = (gap < _SAME_TINT) & lit & sketch.plain(_PLAIN_STEP)
    parts = cv2.connectedComponents(_closed(alike | surface.mask).astype(np.uint8))[1]
    face = np.asarray(parts == parts[surface.mask][0])

    def is_edge(inner: _Points, outer: _Points) -> Mask:
        # Vignetting changes the tint too, but with no step.
        step = level_of(np.abs(sketch.tints[outer] - sketch.tints[inner]))
        return np.asarray(~lit[outer] | (gap[outer] > other) & ((step > other) | ~face[inner]))

    return _shape(sketch, surface, face, (gap < other) & lit & sketch.plain(_PLAIN_STEP), is_edge)


def _shape(
    sketch: Sketch,
    surface: Surface,
    face: Mask,
    like_it: Mask,
    is_edge: Callable[[_Points, _Points], Mask],
) -> _Shape:
    frame = rectangle(0, 0, *sketch.size)
    rims = cv2.findContours(face.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    # Each point stands for its whole pixel.
    points = (np.concatenate(rims) + rectangle(0, 0, 1, 1)).reshape(-1, 2)
    sides = four_sides(points, frame)
    corners = cut(frame, sides)
    seen, reached = [], []
    for index, side in enumerate(sides):
        ends = corners[np.abs(distances(corners, side[None])[:, 0]) < 1e-3]
        if len(ends) >= 2:
            along = np.linspace(ends[0], ends[-1], 24)
            inner = _at(along + _NEAR_PX * side[:2], sketch)
            near, far = (_at(along - reach * side[:2], sketch) for reach in (_NEAR_PX, _FAR_PX))
            if min(is_edge(inner, one).mean() for one in (near, far)) >= _EDGE_SHARE:
                seen.append(index)
                reached.append(face[inner].mean())
    edges, straightness = sides[seen], float(np.mean(reached or [1]))
    inside = filled([cut(frame, edges)], sketch.size) > 0
    fill = float((face | _closed(like_it))[inside].mean())
    # A plain surface ends a pixel short of its edge.
    outline = cut(frame, edges + np.array([0, 0, 1 + _MARGIN_PX]))
    brightest = np.quantile(sketch.levels[inside][::7], 0.95)
    brightness = float(np.median(sketch.levels[surface.mask]) / brightest)
    share = float(inside.mean())
    return _Shape(outline, face, surface.colour, len(edges), share, fill, brightness, straightness)


def _at(points: Floats, sketch: Sketch) -> _Points:
    x, y = points.clip(0, np.subtract(sketch.size, 1)).astype(int).T
    return y, x


def _closed(mask: Mask) -> Mask:
    """Bridge what the median has left of grid lines, creases and insects."""
    kernel = np.ones((MEDIAN_PX + 2,) * 2, np.uint8)
    return np.asarray(cv2.morphologyEx(mask.astype(np.uint8), cv2.MORPH_CLOSE, kernel) > 0)
