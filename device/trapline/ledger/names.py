"""Settle each catch's name over its first clear views. After that it holds, whatever decays."""

from typing import NamedTuple

import numpy as np

from trapline.arrays import Boxes, Indices
from trapline.ledger.card import Card
from trapline.model import Model
from trapline.vision.classify import decide
from trapline.vision.look import Look
from trapline.vision.results import Name

# A name settles when this many views agree, or else by the median of the second number.
AGREEING_VIEWS, MAX_VIEWS = 3, 5
# Of the catches that look as they did, only this many are shown to the classifier again.
_REPEATS_A_FRAME = 4


class Revision(NamedTuple):
    catch: int
    old: Name


def name_new(card: Card, model: Model, look: Look, boxes: Boxes, on_card: Boxes) -> Indices:
    """Add catches, given by their boxes in the frame's maps and on the card."""
    evidence = model.examine(look.pixels, boxes / look.scale)
    added = card.add(on_card, [decide(row, model.manifest) for row in evidence])
    card.views.update({int(catch): [row] for catch, row in zip(added, evidence, strict=True)})
    return added


def review(
    card: Card, model: Model, look: Look, catches: Indices, boxes: Boxes, changed: Indices
) -> list[Revision]:
    """Take one more view of unsettled catches that are in clear sight."""
    # The latest arrivals come last.
    shown = changed.copy()
    shown[np.flatnonzero(~changed)[-_REPEATS_A_FRAME:]] = True
    fresh = iter(model.examine(look.pixels, boxes[shown] / look.scale))
    revisions = []
    card.touch(catches)
    for catch, is_shown in zip(catches.tolist(), shown.tolist(), strict=True):
        views = card.views[catch]
        views.append(next(fresh) if is_shown else views[-1])
        # Two views that disagree have no majority.
        if len(views) < AGREEING_VIEWS or len(views) % 2 == 0:
            continue
        agreed = True
        if any(view.tobytes() != views[0].tobytes() for view in views):
            agreed = len({decide(view, model.manifest).outcome for view in views}) == 1
            old, card.names[catch] = card.names[catch], decide(np.median(views, 0), model.manifest)
            if card.names[catch].outcome != old.outcome:
                revisions.append(Revision(catch, old))
        if agreed or len(views) >= MAX_VIEWS:
            del card.views[catch]
    return revisions
