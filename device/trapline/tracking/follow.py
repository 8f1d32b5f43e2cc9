"""Bring a card's catches up to date with one frame."""

import numpy as np

from trapline.arrays import Boxes, Indices, Mask
from trapline.tracking.arrivals import CLEAR, find_arrivals
from trapline.tracking.card import CardUpdate, TrackedCard, Walk
from trapline.tracking.comparison import FADED, Comparison
from trapline.tracking.matching import MANY, in_place, unpaired
from trapline.tracking.memory import Memory
from trapline.tracking.names import name_new, review
from trapline.tracking.scanner import Sightings
from trapline.tracking.walkers import MAX_MISSED, identify
from trapline.vision.boxes import centres, iou
from trapline.vision.maps import FrameMaps, touches, value_at
from trapline.vision.model import Model
from trapline.vision.pose import move_boxes
from trapline.vision.turn import standard_turn

_MOVED_IOU = 0.6


def begin(
    card_id: str, model: Model, maps: FrameMaps, sightings: Sightings, was_bare: bool
) -> tuple[TrackedCard, CardUpdate]:
    """Open a card. Its insects are arrivals only if an earlier frame showed its place bare."""
    pose, threshold = maps.placement, model.manifest.detector.threshold
    card = TrackedCard(card_id, maps.size, pose, pose, model.manifest.model_id)
    card.turn, card.memory = standard_turn(maps.scan), Memory.of(maps, pose)
    card.seen_in(maps, pose)
    is_sure = sightings.scores >= threshold
    boxes, margins = sightings.boxes[is_sure], sightings.margins(threshold)[is_sure]
    added = name_new(card, model, maps, boxes, move_boxes(boxes, np.linalg.inv(pose)))
    # One that is doubtful, or reaches in from outside, may be a leaf. It must show that it stays.
    for row, is_clear in zip(added, (margins >= CLEAR) & ~maps.cuts(boxes), strict=True):
        card.walks[card.ids[row]] = Walk([0, 0], has_rested=bool(is_clear))
    return card, CardUpdate(added, added if was_bare else added[:0])


def track(
    card: TrackedCard, model: Model, view: Comparison, sightings: Sightings, is_soon: bool
) -> CardUpdate:
    """Follow a card into a frame. `is_soon`: too little time has passed to eat an insect."""
    maps, threshold = view.maps, model.manifest.detector.threshold
    if card.model_id != model.manifest.model_id:
        # Another model's evidence does not add to this one's.
        card.touch(list(card.views))
        card.views, card.model_id = {}, model.manifest.model_id
    card.gain = view.gain(sightings.boxes[sightings.scores >= threshold])
    back, before = np.linalg.inv(view.pose), move_boxes(card.boxes, view.pose)
    partner, presence = identify(card, model, view, before, sightings)
    seen, after = partner >= 0, before.copy()
    after[seen] = sightings.boxes[partner[seen]]

    # Beside a hand, a sighting may be only the part that shows.
    in_the_open = seen & (value_at(view.intruder, centres(after)) == 0)
    moved = np.flatnonzero(in_the_open & (iou(before, after) < _MOVED_IOU))
    is_there = seen | (presence >= FADED)
    is_gone = ~is_there & view.is_visible(before)
    is_any_missing = bool((card.on_card & ~is_there).any())
    passers = _walk(card, moved, move_boxes(after[moved], back), is_there, is_gone, is_soon)

    clear = np.flatnonzero(in_the_open)
    changed = sightings.changed[partner[clear]]
    revisions = review(card, model, maps, clear, after[clear], changed, sightings.full_scan)

    free = unpaired(len(sightings.boxes), partner)
    margins, caught = sightings.margins(threshold)[free], after[card.on_card]
    caught = np.concatenate([caught, before[moved]])
    boxes = sightings.boxes[free]
    arrivals = find_arrivals(card, model, view, boxes, margins, caught, is_any_missing)
    boxes = boxes[list(arrivals)]
    added = name_new(card, model, maps, boxes, move_boxes(boxes, back))
    ages = {}
    for row, arrival, age in zip(
        added.tolist(), arrivals.values(), view.age_of(boxes), strict=True
    ):
        card.walks[card.ids[row]] = Walk([0, 0], has_rested=bool(age or arrival.already_there))
        if not arrival.already_there:
            ages[row] = arrival.age

    unlearned = after[clear][touches(view.gained, after[clear])]
    unlearned = unlearned[view.novelty(unlearned) >= FADED]
    left = before[[*moved, *passers]]
    _remember(card, view, np.concatenate([left, after[moved], unlearned, boxes]))
    return CardUpdate(added, np.array(list(ages), int), revisions, ages, passers)


def _walk(
    card: TrackedCard, moved: Indices, places: Boxes, is_there: Mask, is_gone: Mask, is_soon: bool
) -> list[int]:
    """Move the catches, and return those that have left without ever having rested."""
    last, walks = card.boxes.copy(), {}
    card.boxes[moved] = places
    steps = (centres(card.boxes) - centres(last)) / (1 + card.missed[:, None])
    has_walked = np.zeros(len(last), bool)
    has_walked[moved] = in_place(last[moved], places) != np.arange(len(moved))
    missed = np.where(is_there, 0, np.minimum(card.missed + is_gone, MAX_MISSED + 1))
    on_card = is_there | (card.on_card & ~is_gone)
    card.touch([*moved, *np.flatnonzero((on_card != card.on_card) | (missed != card.missed))])
    card.on_card, card.missed = on_card, missed

    passers = []
    for row in np.flatnonzero(has_walked | (~is_there & (missed <= MAX_MISSED))).tolist():
        catch_id = card.ids[row]
        walk = card.walks.get(catch_id)
        has_rested = not (walk and is_soon) or walk.has_rested or catch_id in card.named_by_person
        if not has_rested and missed[row] >= MANY:
            passers.append(row)
        elif has_walked[row]:
            walks[catch_id] = Walk(steps[row].tolist(), has_rested)
        elif walk:
            walks[catch_id] = Walk(walk.step, has_rested)
    card.walks = walks
    return passers


def _remember(card: TrackedCard, view: Comparison, boxes: Boxes) -> None:
    if is_resting := card.rests_in(view):
        card.rest = np.linalg.inv(view.maps.placement) @ view.pose
    # The old memory would lack the detail that a closer scan shows.
    if card.memory is None or (card.is_closer_in(view.maps) and not view.intruder.any()):
        card.memory = Memory.of(view.maps, view.pose)
    else:
        card.memory.learn(view, boxes, is_resting)
    card.seen_in(view.maps, view.pose)
