"""Join two records of one card, after a change of card that never happened."""

from typing import NamedTuple

import numpy as np

from trapline.arrays import Indices, Mask
from trapline.tracking.card import TrackedCard
from trapline.tracking.comparison import FADED, novelty
from trapline.tracking.matching import MANY, among, in_place, nearby
from trapline.tracking.pattern import Pattern
from trapline.vision.maps import spread
from trapline.vision.pose import Pose, move_boxes, warp


class HandOver(NamedTuple):
    # The rows that the old card has gained.
    added: Indices
    # For each of the old card's catches that the other has too, its ID there and then here.
    twins: dict[str, str]
    # The IDs of those of the added that are known to have landed since the old card was seen.
    arrivals: list[str]


def hand_over(since: TrackedCard, old: TrackedCard) -> HandOver | None:
    """Move the catches that the old card lacks onto it. The rest stay, as duplicates.

    Return None and change nothing if other insects lie in place of the old card's.
    """
    seen, pose = move_boxes(since.boxes, since.pose), old.pose_in(since.size, since.viewport)
    pattern = Pattern(seen, since.size, float(np.prod(since.size)))
    found = pattern.find(old.boxes[old.on_card | (old.on_card.sum() < MANY)], pose)
    pose = pose if found is None else found
    known = move_boxes(old.boxes, pose)
    partner = in_place(known, seen)
    free, lost = np.setdiff1d(np.arange(len(seen)), partner), old.on_card & (partner < 0)
    stayed = np.count_nonzero(partner >= 0)
    partner[lost] = among(free, nearby(known[lost], seen[free]))
    rows = np.setdiff1d(np.arange(len(seen)), partner)
    gone = np.count_nonzero(old.on_card & (partner < 0))
    if found is None and len(rows) and gone > stayed and gone + len(rows) > MANY:
        return None

    # If nothing shows that it is the same card, nothing says when so many came.
    is_dated = found is not None or len(rows) < MANY
    arrivals = [since.ids[row] for row in rows[is_dated & _are_novel(since, old, pose)[rows]]]
    back = np.linalg.inv(pose)
    old.on_card = np.append(since.on_card, False)[partner]
    old.boxes[partner >= 0] = move_boxes(seen[partner[partner >= 0]], back)
    old.touch(np.arange(len(old.ids)))

    ids = [since.ids[row] for row in rows]
    added = old.add(move_boxes(seen[rows], back), [since.names[row] for row in rows], ids)
    old.on_card[added] = since.on_card[rows]
    old.clarity[added] = since.clarity[rows]
    if old.model_id == since.model_id:
        pairs = zip(added.tolist(), rows.tolist(), strict=True)
        old.views |= {row: since.views[other] for row, other in pairs if other in since.views}
    old.placement, old.viewport, old.zoom = since.placement, since.viewport, since.zoom
    old.pose, old.size, old.colour, old.candidates = pose, since.size, since.colour, []
    old.rest = since.rest @ np.linalg.inv(since.pose) @ pose
    if since.memory:
        since.memory.origin = back @ since.pose @ since.memory.origin
        old.memory, old.memory_unsaved = since.memory, True
    twins = {since.ids[partner[row]]: old.ids[row] for row in np.flatnonzero(partner >= 0)}
    return HandOver(added, twins, arrivals)


def _are_novel(since: TrackedCard, old: TrackedCard, pose: Pose) -> Mask:
    """Say of each later catch whether the old card's memory shows nothing like it in its place."""
    if not (since.memory and old.memory):
        return np.ones(len(since.ids), bool)
    onto = np.linalg.inv(since.pose @ since.memory.origin) @ pose @ old.memory.origin
    earlier = spread(warp(old.memory.ink, onto, since.memory.ink.shape[::-1]), 2)
    boxes = move_boxes(since.boxes, np.linalg.inv(since.memory.origin))
    return novelty(since.memory.ink, earlier, boxes) >= FADED
