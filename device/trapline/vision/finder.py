"""Find the cards in a photo. A card is a plain surface that straight edges or the frame bound.

Yellow and blue cards are looked for first, then white ones that stand out clearly or lie on a plain
table, and last those that only a faint step sets off. The card check then judges what was found.
"""

import numpy as np

from trapline.arrays import Pixels
from trapline.vision.neighbours import with_neighbours
from trapline.vision.outline import Outline, area, filled
from trapline.vision.shapes import (
    FAINT_STEP,
    FILL,
    LARGE,
    MOST,
    NEARLY_ALL,
    PLAIN_STEP,
    SHADOW,
    SMALL,
    Shape,
    by_rim,
    by_step,
    by_tint,
)
from trapline.vision.surfaces import PURE, Sketch, Surface, paint_of, saturation_of

# Pine and lawn have a card's hue too, but their saturation is lower by more than this.
_DULLER = 0.2


def find_cards(pixels: Pixels) -> list[Outline]:
    """Return the outline of each card in a photo, in its pixels, largest first."""
    sketch = Sketch(pixels)
    surfaces = sketch.surfaces(sketch.plain(PLAIN_STEP))
    cards = _coloured_cards(_shapes(sketch, [one for one in surfaces if paint_of(one.colour)]))
    # What lies on a card of a pure colour is a tag, and there is little room beside a large one.
    if not any(one.share >= MOST and saturation_of(one.colour) >= PURE for one in cards):
        cards = _with_white_cards(sketch, surfaces, cards) or _panels(sketch, surfaces)
    if cards and sum(one.share for one in cards) < NEARLY_ALL:
        cards = with_neighbours(pixels, sketch, cards)
    to_photo = np.divide(pixels.shape[1::-1], sketch.size)
    return sorted((one.outline * to_photo for one in cards), key=area, reverse=True)


def _coloured_cards(shapes: list[Shape]) -> list[Shape]:
    """Keep the cards that are no mere specks, and any piece that a stem or a leaf cuts off."""
    # A small patch of dull yellow is an insect's body, and one of strong yellow a distant card.
    strong = PURE - _DULLER
    shapes = [one for one in shapes if one.share >= SMALL or saturation_of(one.colour) > strong]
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

    least = LARGE * np.count_nonzero(main.face)
    return [one for one in shapes if np.count_nonzero(one.face) >= least and belongs(one)]


def _with_white_cards(sketch: Sketch, surfaces: list[Surface], cards: list[Shape]) -> list[Shape]:
    """Add white cards to the coloured ones, beside which most that is white is a table or a tag."""
    pale = [one for one in surfaces if not paint_of(one.colour) and not (cards and one.is_cut)]
    white = [one for one in _shapes(sketch, pale[:3]) if one.is_card and one.share >= SMALL]
    cards = cards or [one for one in white if one.edges >= 3] or white
    islands = [by_rim(sketch, one) for one in sketch.pale_islands(FAINT_STEP, LARGE)]
    islands = [one for one in islands if one.edges == 4 and one.fill >= FILL]
    if islands and all(one.edges < 3 and one.share >= MOST for one in cards):
        # What seemed to be a card that fills the frame is a table.
        cards = []
    # By its tint, a card can run into something white nearby, which must not hide it.
    large = [one for one in pale if cards and not one.is_cut and one.mask.mean() >= LARGE]
    panels = [shape for one in large if _is_panel(shape := by_step(sketch, one))]
    for shape in white + islands + panels:
        taken = filled([one.outline for one in cards], sketch.size) > 0
        own = filled([shape.outline], sketch.size) > 0
        is_apart = (own & taken).sum() <= MOST * min(own.sum(), taken.sum())
        if shape.edges == 4 and is_apart and all(shape.share >= MOST * one.share for one in cards):
            cards = [*cards, shape]
    return cards


def _panels(sketch: Sketch, surfaces: list[Surface]) -> list[Shape]:
    """Find cards whose colour hardly sets them off, by a slight change on all four sides."""
    for found in (surfaces, sketch.surfaces(sketch.plain(FAINT_STEP))):
        shapes = [by_step(sketch, one) for one in found if SMALL <= one.mask.mean() < NEARLY_ALL]
        for main in shapes:
            if _is_panel(main):
                # The part of a card that lies in shadow has three such sides.
                least = SHADOW * main.colour.max()
                return [one for one in shapes if one.edges >= 3 and one.colour.max() >= least]
    return []


def _is_panel(shape: Shape) -> bool:
    return shape.edges == 4 and shape.is_card and shape.share >= LARGE and shape.fill >= FILL


def _shapes(sketch: Sketch, surfaces: list[Surface]) -> list[Shape]:
    """Outline each surface that is not part of an earlier one, unless it is far brighter."""
    shapes: list[Shape] = []
    for surface in surfaces:
        as_bright = [one for one in shapes if one.colour.max() >= MOST * surface.colour.max()]
        if not any(one.face[surface.mask].mean() > MOST for one in as_bright):
            shapes.append(by_tint(sketch, surface))
    return shapes
