"""Bring a card's catches up to date with one frame."""

import numpy as np

from trapline.arrays import Boxes, Floats, Indices
from trapline.tracking.arrivals import find_arrivals
from trapline.tracking.card import CardUpdate, TrackedCard
from trapline.tracking.matching import STRUGGLE, in_place, nearby_among
from trapline.tracking.memory import Comparison, Memory
from trapline.tracking.names import name_new, review
from trapline.tracking.scanner import Sightings
from trapline.vision.boxes import centres, iou
from trapline.vision.maps import FrameMaps, value_at, window
from trapline.vision.model import Model
from trapline.vision.pose import move_boxes
from trapline.vision.turn import standard_turn

# With less than this share of its ink in place, an insect has left.
GONE = 0.3
# For this many frames one that is not found may still turn up nearby. After them, what is left
# in its place is remains.
MAX_MISSED = 6
_MOVED_IOU = 0.6


def begin(
    card_id: str, model: Model, maps: FrameMaps, sightings: Sightings
) -> tuple[TrackedCard, CardUpdate]:
    pose = maps.placement
    card = TrackedCard(
        card_id, maps.size, pose, pose, model.manifest.model_id, maps.colour.tolist()
    )
    card.turn, card.viewport = standard_turn(maps.scan), maps.framing.viewport
    card.memory, card.memory_unsaved = Memory.of(maps, pose), True
    boxes = sightings.boxes[sightings.scores >= model.manifest.detector.threshold]
    boxes = boxes[maps.on_card(boxes)]
    return card, CardUpdate(
        name_new(card, model, maps, boxes, move_boxes(boxes, np.linalg.inv(pose))), np.zeros(0, int)
    )


def track(card: TrackedCard, model: Model, view: Comparison, sightings: Sightings) -> CardUpdate:
    maps, threshold = view.maps, model.manifest.detector.threshold
    if card.model_id != model.manifest.model_id:
        # Another model's evidence does not add to this one's.
        card.touch(list(card.views))
        card.views, card.model_id = {}, model.manifest.model_id
    back, before = np.linalg.inv(view.pose), move_boxes(card.boxes, view.pose)
    partner, presence = _identify(card, view, before, sightings, threshold)
    seen = partner >= 0
    after = before.copy()
    after[seen] = sightings.boxes[partner[seen]]

    # Beside a hand, a sighting may be only the part that shows.
    in_the_open = seen & (value_at(view.intruder, centres(after)) == 0)
    moved = in_the_open & (iou(before, after) < _MOVED_IOU)
    card.boxes[moved] = move_boxes(after[moved], back)
    missing = ~seen & view.is_visible(before)
    missed = np.where(seen, 0, np.minimum(card.missed + missing, MAX_MISSED + 1))
    on_card = seen | (card.on_card & ~(missing & ((presence < GONE) | (missed > MAX_MISSED))))
    redrawn = moved | (on_card != card.on_card)
    card.touch(np.flatnonzero(redrawn | (missed != card.missed)))
    card.on_card, card.missed = on_card, missed

    contrast = (view.contrast(after[seen]) if card.memory else None) or card.contrast
    clear = np.flatnonzero(in_the_open)
    changed = sightings.changed[partner[clear]]
    revisions = review(card, model, maps, clear, after[clear], changed, sightings.full_scan)

    free = np.setdiff1d(np.arange(len(sightings.boxes)), partner)
    free = free[maps.on_card(sightings.boxes[free])]
    boxes, scores = sightings.boxes[free], sightings.scores[free]
    arrivals = find_arrivals(card, model, view, boxes, scores, after[on_card])
    boxes = boxes[arrivals.sightings]
    added = name_new(card, model, maps, boxes, move_boxes(boxes, back))

    _remember(card, view, np.concatenate([before[redrawn], after[redrawn], boxes]))
    card.pose, card.size, card.colour = view.pose, maps.size, maps.colour.tolist()
    card.placement, card.viewport, card.contrast = maps.placement, maps.framing.viewport, contrast
    return CardUpdate(added, added[~arrivals.already_there], revisions)


def _identify(
    card: TrackedCard, view: Comparison, boxes: Boxes, sightings: Sightings, threshold: float
) -> tuple[Indices, Floats]:
    """Return each catch's sighting or -1, and how much is left in its place."""
    partner = in_place(boxes, sightings.boxes)
    weak, changed = (
        np.append(flag, True)[partner] for flag in (sightings.scores < threshold, sightings.changed)
    )
    presence = card.on_card.astype(float)
    doubted = card.on_card & weak & changed
    presence[doubted] = view.presence(boxes[doubted])
    # A leg that an insect left behind is not the insect.
    partner[weak & (presence < GONE)] = -1

    # Where remains are left, it was more likely eaten, and an insect nearby is another one.
    bare = presence < 2 * GONE
    for lost, reach in (
        (bare & (card.missed <= MAX_MISSED), STRUGGLE),
        (~bare & (card.missed == 0), STRUGGLE / 2),
    ):
        if (lost := lost & (partner < 0) & view.is_visible(boxes)).any():
            free = np.setdiff1d(np.arange(len(sightings.boxes)), partner)
            free = free[value_at(view.intruder, centres(sightings.boxes[free])) == 0]
            free = free[view.novelty(sightings.boxes[free]) >= GONE]
            partner[lost] = nearby_among(boxes[lost], sightings.boxes, free, reach)
    return partner, presence


def _remember(card: TrackedCard, view: Comparison, boxes: Boxes) -> None:
    if card.memory is None:
        card.memory, card.memory_unsaved = Memory.of(view.maps, view.pose), True
    elif len(boxes) or view.revealed.any():
        where = view.revealed.copy()
        for box in boxes:
            where[window(box, margin_px=2)] = 255
        card.memory.learn(view.maps, view.pose, where)
        card.memory_unsaved = True
