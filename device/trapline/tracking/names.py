"""Settle each catch's name over its first clear views. After that it holds, whatever decays."""

import cv2
import numpy as np

from trapline.arrays import Boxes, Floats, Indices, Mask
from trapline.tracking.card import Revision, TrackedCard
from trapline.vision.boxes import centres
from trapline.vision.classify import decide
from trapline.vision.crop import crop
from trapline.vision.maps import FrameMaps
from trapline.vision.model import Model

# A name settles when this many views agree, or else by the median of the second number.
AGREEING_VIEWS, MAX_VIEWS = 3, 5
# Of the catches that look as they did, only this many are shown to the classifier again.
_REPEATS_A_FRAME = 4
# Against the view that a name began with: one that still counts, and one that replaces it.
_AS_CLEAR, _CLEARER = 0.7, 1.4


def name_new(
    card: TrackedCard, model: Model, maps: FrameMaps, boxes: Boxes, on_card: Boxes
) -> Indices:
    """Add catches, given by their boxes in the frame's maps and on the card."""
    evidence = model.examine(maps.pixels, boxes / maps.scale)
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
    is_free = np.array([card.ids[row] not in card.named_by_person for row in catches], bool)
    unsettled = is_free & np.isin(catches, list(card.views))
    unnamed = is_free & np.array(
        [card.names[catch].label is None for catch in catches.tolist()], bool
    )
    measured = (unsettled & changed) | (unnamed & (changed | full_scan))
    # The latest arrivals come last.
    measured[np.flatnonzero(unsettled & ~changed)[-_REPEATS_A_FRAME:]] = True
    clarity = np.zeros(len(catches))
    clarity[measured] = _clarity(maps, boxes[measured])
    clearer = unnamed & (clarity > _CLEARER * card.clarity[catches])
    shown = clearer | (unsettled & measured)
    dimmer = clarity < _AS_CLEAR * card.clarity[catches]
    card.clarity[catches[clearer]] = clarity[clearer]

    fresh = iter(model.examine(maps.pixels, boxes[shown] / maps.scale))
    revisions = []
    card.touch(catches[unsettled | clearer])
    for index in np.flatnonzero(unsettled | clearer).tolist():
        catch = int(catches[index])
        views = card.views[catch] = [] if clearer[index] else card.views[catch]
        view = next(fresh) if shown[index] else None
        # A dimmer view counts only if it gives a name, and it is the insect that has changed.
        if view is None or (
            dimmer[index]
            and (
                decide(view, model.manifest).label is None
                or _is_dim_around(index, maps, boxes, card.clarity[catches])
            )
        ):
            view = views[-1]
        views.append(view)
        # Views that disagree need a majority.
        if len(views) % 2 == 0:
            continue
        agreed = True
        if clearer[index] or any(one.tobytes() != views[0].tobytes() for one in views):
            agreed = len({decide(one, model.manifest).outcome for one in views}) == 1
            old, card.names[catch] = card.names[catch], decide(np.median(views, 0), model.manifest)
            if card.names[catch].outcome != old.outcome:
                revisions.append(Revision(catch, old))
        if len(views) >= (AGREEING_VIEWS if agreed else MAX_VIEWS):
            del card.views[catch]
    return revisions


def _is_dim_around(index: int, maps: FrameMaps, boxes: Boxes, before: Floats) -> bool:
    near = np.linalg.norm(centres(boxes) - centres(boxes[index]), axis=1).argsort()[1:4]
    return not len(near) or bool(np.median(_clarity(maps, boxes[near]) / before[near]) < _AS_CLEAR)


def _clarity(maps: FrameMaps, boxes: Boxes) -> list[float]:
    """The strength of each insect's detail, which haze, blur and dusk all lower."""
    crops = (crop(maps.pixels, box, 32, margin=1) for box in boxes / maps.scale)
    return [float(cv2.absdiff(one, cv2.blur(one, (5, 5))).mean()) for one in crops]
