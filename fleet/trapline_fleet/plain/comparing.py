"""Ask the trap's ledger whether a photo shows a known side of a card, and what is new on it.

A trap's camera stays put, and a hand does not. So each photo is counted for itself, the earlier one
is laid over it, and the ledger's hand-over joins the two records.
"""

import numpy as np

from trapline.arrays import Boxes
from trapline.packing import unpack
from trapline.tracking.card import TrackedCard
from trapline.tracking.comparison import FADED, novelty
from trapline.tracking.hand_over import hand_over
from trapline.tracking.matching import MANY, in_place
from trapline.tracking.pattern import Pattern
from trapline.vision.boxes import centres
from trapline.vision.maps import spread
from trapline.vision.outline import Outline, area, cut, holds, hull, sides_of
from trapline.vision.pose import move
from trapline.vision.results import Name
from trapline_fleet.plain.aligning import best_fit, is_sure, laid_over
from trapline_fleet.plain.records import INK, Match, Reading

_NO_NAME = Name(None, 0, 0, "uncertain", None)
# How far ink may lie from its place once two photos are aligned, in pixels of the maps.
_SLACK_PX = 2
# A photo shows the whole card if it has this share of its area, or this share of its insects.
_WHOLE, _WHOLE_CATCH = 0.8, 0.9


def compare(reading: Reading, earlier: Reading, side: int) -> Match | None:
    """Compare a photo with the last one of a side. Return None if they cannot be of one side."""
    photo, last = reading.photo, earlier.photo
    seen = np.reshape([mark.box for mark in photo.marks], (-1, 4))
    known = np.reshape([mark.box for mark in last.marks] + last.missing, (-1, 4))
    shown = known[: len(last.marks)] if last.marks else known
    pattern = Pattern(seen, photo.size, area(outline := np.array(photo.outline)))
    if (found := best_fit(shown, pattern, np.array(last.outline), outline)) is None:
        # So few insects are no pattern, and may have been dirt or have got away.
        return Match(side, False, list(range(len(seen)))) if len(shown) <= MANY else None

    ink, last_ink = (unpack(one.parts[INK])["ink"] for one in (reading, earlier))
    known, last_ink = laid_over(known, last_ink, found.pose, pattern)
    now, old = _record("now", seen, photo.size), _record("old", known, photo.size)
    # The hand-over looks nearby for a catch that has left its place. One that the detector has
    # only overlooked must not be given a new neighbour's box.
    has_left = novelty(last_ink, spread(ink, _SLACK_PX), known) >= FADED
    has_left[len(last.marks) :] = False
    old.on_card = has_left | (in_place(known, seen) >= 0)
    if (handed := hand_over(now, old)) is None:
        return None
    # What the last photo showed too, though the detector passed over it, has not landed since.
    is_novel = novelty(ink, spread(last_ink, _SLACK_PX), seen) >= FADED
    new = [row for row, id_ in enumerate(now.ids) if is_novel[row] and id_ not in handed.twins]
    missing = list(map(tuple, old.boxes[~old.on_card].round(1).tolist()))
    card = hull(move(np.array(last.outline), found.pose))
    in_both, leaves_out = area(cut(card, sides_of(outline))), _leaves_out(outline, known)
    # Neither sign is proof by itself, since an outline may take in the table, and specks on it.
    is_partial = leaves_out and in_both < _WHOLE * area(card)
    shows_more = _leaves_out(card, seen) and in_both < _WHOLE * area(outline)
    return Match(side, is_sure(found), new, missing, is_partial, shows_more, leaves_out)


def share_known(reading: Reading, other: Reading) -> float:
    """Return the share of a photo's insects that another photo proves to be its own."""
    match = compare(reading, other, 0)
    return 1 - len(match.new) / len(reading.photo.marks) if match and match.is_sure else 0


def _leaves_out(outline: Outline, boxes: Boxes) -> bool:
    return bool(holds(outline, centres(boxes)).sum() < _WHOLE_CATCH * len(boxes))


def _record(card_id: str, boxes: Boxes, size: tuple[int, int]) -> TrackedCard:
    """Make the ledger's record of a card. Names play no part in telling its insects apart."""
    card = TrackedCard(card_id, size, np.eye(3), np.eye(3), model_id="")
    card.add(boxes, [_NO_NAME] * len(boxes))
    return card
