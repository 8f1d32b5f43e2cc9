"""Find the cards in a photo. A card is a plain surface that straight edges or the frame bound.

Yellow and blue cards are looked for first, then white ones that stand out clearly, and last those
that only a faint step sets off.
"""

import cv2
import numpy as np

from trapline.arrays import Pixels
from trapline.vision.outline import Outline, area, filled
from trapline.vision.shapes import (
    FAINT_STEP,
    FILL,
    LARGE,
    MOST,
    NEAR_PX,
    NEARLY_ALL,
    PLAIN_STEP,
    SHADOW,
    Shape,
    by_step,
    by_tint,
)
from trapline.vision.surfaces import Sketch, Surface, paint_of, saturation_of

# Around a white card, the light on a white table varies by less than this share.
_UNEVEN = 0.12
# Pine and lawn have a card's hue too, but their saturation is lower by more than this.
_DULLER = 0.2


def find_cards(pixels: Pixels) -> list[Outline]:
    """Return the outline of each card in a photo, in its pixels, largest first."""
    sketch = Sketch(pixels)
    surfaces = sketch.surfaces(sketch.plain(PLAIN_STEP))
    cards = _coloured_cards(_shapes(sketch, [one for one in surfaces if paint_of(one.colour)]))
    unpainted = [one for one in surfaces if not paint_of(one.colour)]
    if not cards:
        cards = _white_cards(sketch, unpainted) or _panels(sketch, surfaces)
    elif all(one.share < MOST for one in cards):
        cards += _white_cards_beside(sketch, unpainted, cards)
    to_photo = np.divide(pixels.shape[1::-1], sketch.size)
    return sorted((one.outline * to_photo for one in cards), key=area, reverse=True)


def _coloured_cards(shapes: list[Shape]) -> list[Shape]:
    """Keep the cards that are no mere specks, and any piece that a stem or a leaf cuts off."""
    bounded = [one for one in shapes if one.is_card and one.edges >= 3 and one.share >= LARGE]
    dull = max((saturation_of(one.colour) for one in bounded), default=0) - _DULLER
    shapes = [one for one in shapes if one.edges >= 3 or saturation_of(one.colour) > dull]
    main = max((one for one in shapes if one.is_card), key=lambda one: one.share, default=None)
    if main is None:
        return []

    def belongs(shape: Shape) -> bool:
        if (paint := paint_of(shape.colour)) == "greenish":
            # Most that is green is a leaf.
            return shape is main or (shape.is_card and shape.edges == 4)
        return shape.is_card or paint == paint_of(main.colour)

    return [one for one in shapes if one.face.sum() >= LARGE * main.face.sum() and belongs(one)]


def _white_cards(sketch: Sketch, surfaces: list[Surface]) -> list[Shape]:
    """Find white cards. One that seems to fill the frame may be a table with a whiter one on it."""
    cards = _white_shapes(sketch, surfaces)
    if bounded := [one for one in cards if one.edges >= 3]:
        return bounded
    panels = _panels(sketch, surfaces) if cards else []
    return panels if panels and all(_is_on_even_ground(sketch, one) for one in panels) else cards


def _white_cards_beside(sketch: Sketch, surfaces: list[Surface], cards: list[Shape]) -> list[Shape]:
    """Find white cards beside coloured ones. Most that is white there is a table or a tag."""
    taken = filled([one.outline for one in cards], sketch.size)
    return [
        one
        for one in _white_shapes(sketch, [one for one in surfaces if not one.is_cut])
        if one.edges == 4
        and one.share >= MOST * max(card.share for card in cards)
        and (filled([one.outline], sketch.size) & taken).sum() < MOST * taken.sum()
    ]


def _white_shapes(sketch: Sketch, surfaces: list[Surface]) -> list[Shape]:
    return [one for one in _shapes(sketch, surfaces[:3]) if one.is_card and one.share >= LARGE / 4]


def _panels(sketch: Sketch, surfaces: list[Surface]) -> list[Shape]:
    """Find cards whose colour hardly sets them off, by a slight change on all four sides."""
    for found in (surfaces, sketch.surfaces(sketch.plain(FAINT_STEP))):
        shapes = [
            by_step(sketch, one) for one in found if LARGE / 4 <= one.mask.mean() < NEARLY_ALL
        ]
        for main in shapes:
            if main.edges == 4 and main.is_card and main.share >= LARGE and main.fill >= FILL:
                # The part of a card that lies in shadow has three such sides.
                least = SHADOW * main.colour.max()
                return [one for one in shapes if one.edges >= 3 and one.colour.max() >= least]
    return []


def _is_on_even_ground(sketch: Sketch, panel: Shape) -> bool:
    """Say whether it is equally light all around. If not, a side may be the edge of a shadow."""
    inside = filled([panel.outline], sketch.size)
    around = cv2.dilate(inside, np.ones((2 * NEAR_PX + 1,) * 2, np.uint8)) > inside
    if panel.edges < 4 or len(panel.outline) != 4 or not around.any():
        return False
    darkest, lightest = np.quantile(sketch.levels[around], (0.05, 0.95))
    return bool(
        darkest > (1 - _UNEVEN) * lightest and lightest < np.median(sketch.levels[panel.face])
    )


def _shapes(sketch: Sketch, surfaces: list[Surface]) -> list[Shape]:
    """Outline each surface that is not part of an earlier one, unless it is far brighter."""
    shapes: list[Shape] = []
    for surface in surfaces:
        as_bright = [one for one in shapes if one.colour.max() >= MOST * surface.colour.max()]
        if not any(one.face[surface.mask].mean() > MOST for one in as_bright):
            shapes.append(by_tint(sketch, surface))
    return shapes
