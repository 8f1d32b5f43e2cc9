"""Settle each catch's name over its first clear views. After that it holds, whatever decays."""

import cv2
import numpy as np

from trapline.arrays import Boxes, Floats, Indices, Mask
from trapline.tracking.arrivals import CLEARER
from trapline.tracking.card import Revision, TrackedCard
from trapline.vision.classify import decide
from trapline.vision.crop import crop
from trapline.vision.maps import FrameMaps
from trapline.vision.model import Model

# A name settles when this many views agree, or else by the median of the second number.
AGREEING_VIEWS, MAX_VIEWS = 3, 5
# The catches that look as they did take turns, this many a frame, to be seen again.
_REPEATS_A_FRAME = 2


def name_new(
    card: TrackedCard, model: Model, maps: FrameMaps, boxes: Boxes, on_card: Boxes
) -> Indices:
    """Add catches, given by their boxes in the frame's maps and on the card."""
    evidence = model.examine(maps.pixels, maps.in_pixels(boxes))
    added = card.add(on_card, [decide(row, model.manifest) for row in evidence])
    card.views.update({int(catch): [row] for catch, row in zip(added, evidence, strict=True)})
    card.clarity[added] = _clarity(maps, boxes)
    return added


def review(
    card: TrackedCard,
    model: Model,
    maps: FrameMaps,
    catches: Indices,
    boxes: Boxes,
    changed: Mask,
    full_scan: bool,
) -> list[Revision]:
    """Take another view of those catches in plain sight whose names are still open.

    An abstention stays open to a far clearer view, as when a lens dries. Decay gives none.
    """
    rows = catches.tolist()
    is_free = np.array([card.ids[row] not in card.named_by_person for row in rows], bool)
    is_open = is_free & np.array([row in card.views for row in rows], bool)
    is_unnamed = is_free & np.array([card.names[row].label is None for row in rows], bool)
    is_due = (is_open & changed) | (is_unnamed & (changed | full_scan))
    waiting = np.roll(np.flatnonzero(is_open & ~changed), _REPEATS_A_FRAME * card.frames)
    is_due[waiting[:_REPEATS_A_FRAME]] = True
    clarity = np.zeros(len(catches))
    clarity[is_due] = _clarity(maps, boxes[is_due])
    is_clearer = is_unnamed & (clarity > CLEARER * card.clarity[catches])
    is_dim = CLEARER * clarity < card.clarity[catches]
    card.clarity[catches[is_clearer]] = clarity[is_clearer]

    # A dimmer view counts only if it is the insect that has changed, and it gives a name.
    is_hazy = CLEARER * card.gain < 1
    shown = np.flatnonzero(is_clearer | (is_open & is_due & ~(is_dim & is_hazy)))
    revisions = []
    for index, view in zip(
        shown, model.examine(maps.pixels, maps.in_pixels(boxes[shown])), strict=True
    ):
        if is_dim[index] and decide(view, model.manifest).label is None:
            continue
        catch, old = rows[index], card.names[rows[index]]
        _add_view(card, model, catch, [view] if is_clearer[index] else [*card.views[catch], view])
        if card.names[catch].outcome != old.outcome:
            revisions.append(Revision(catch, old))
    return revisions


def _add_view(card: TrackedCard, model: Model, catch: int, views: list[Floats]) -> None:
    card.views[catch] = views
    card.touch([catch])
    # Views that disagree need a majority.
    if len(views) % 2:
        card.names[catch] = decide(np.median(views, axis=0), model.manifest)
        agreed = len({decide(one, model.manifest).outcome for one in views}) == 1
        if len(views) >= (AGREEING_VIEWS if agreed else MAX_VIEWS):
            del card.views[catch]


def _clarity(maps: FrameMaps, boxes: Boxes) -> list[float]:
    """Return the strength of each insect's detail, which haze, blur and dusk all lower."""
    crops = (crop(maps.pixels, box, 32, margin=1) for box in maps.in_pixels(boxes))
    return [float(cv2.absdiff(one, cv2.blur(one, (5, 5))).mean()) for one in crops]
