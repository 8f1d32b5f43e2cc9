"""Find each catch again: in its place, or wherever it has walked to."""

import numpy as np

from trapline.arrays import Boxes, Floats, Indices
from trapline.tracking.card import TrackedCard
from trapline.tracking.comparison import FADED, Comparison
from trapline.tracking.matching import STRUGGLE, among, growth_of, neighbours, unpaired
from trapline.tracking.scanner import Sightings
from trapline.vision.boxes import centres, contains, lengths, match_pairs
from trapline.vision.classify import decide
from trapline.vision.maps import value_at
from trapline.vision.model import Model
from trapline.vision.pose import move
from trapline.vision.results import Name

# For this many frames, one that has left its place may still turn up elsewhere.
MAX_MISSED = 6


def unlikeness(
    lengths_away: Floats, is_walking: Floats, growth: Floats, darkening: Floats, left: Floats
) -> Floats:
    """Add up what speaks against a sighting being an insect that has moved. From 1 it is another.

    `darkening` is the ratio of their inks, and `left` is how much is still in the old place.
    """
    reach = 2 * STRUGGLE * (1 + is_walking)
    return lengths_away / reach + growth**2 + np.abs(np.log(darkening)) / 2 + left**2


def identify(
    card: TrackedCard, model: Model, view: Comparison, boxes: Boxes, sightings: Sightings
) -> tuple[Indices, Floats]:
    """Return each catch's sighting or -1, and how much of it is left in its place."""
    partner, threshold = sightings.in_place_of(boxes), model.manifest.detector.threshold
    is_weak = np.append(sightings.scores < threshold, True)[partner]
    presence = card.on_card.astype(float)
    presence[card.on_card & is_weak] = view.presence(boxes[card.on_card & is_weak])
    # A leg that an insect left behind is not the insect.
    partner[is_weak & (presence < FADED)] = -1

    free = unpaired(len(sightings.boxes), partner)
    there = (partner < 0) & (presence >= FADED)
    partner[there] = among(free, _on_top(boxes[there], sightings.boxes[free]))

    lost = np.flatnonzero((partner < 0) & (card.missed <= MAX_MISSED) & view.is_visible(boxes))
    if len(lost):
        free = unpaired(len(sightings.boxes), partner)
        free = free[value_at(view.intruder, centres(sightings.boxes[free])) == 0]
        free = free[view.novelty(sightings.boxes[free]) >= FADED]
        rows, columns = neighbours(boxes[lost], sightings.boxes[free])
        catches, found = lost[rows], free[columns]
        cost = _cost(card, view, catches, boxes[catches], sightings.boxes[found])
        cost += np.maximum(0, 1 - sightings.scores[found] / threshold)
        for pair in np.flatnonzero(cost < 1).tolist():
            old, new = boxes[catches[pair]], sightings.boxes[found[pair]]
            # Further than a struggle goes, it must be of the same species too.
            if np.linalg.norm(centres(new) - centres(old)) > STRUGGLE * lengths(old):
                cost[pair] += _is_another_species(card.names[catches[pair]], model, view, new)
        partner[lost] = among(free, match_pairs(rows, columns, 1 - cost, len(lost)))
    return partner, presence


def _is_another_species(old: Name, model: Model, view: Comparison, box: Boxes) -> bool:
    """Say whether the model is sure of a difference. It cannot judge a name that it was taught."""
    evidence = model.examine(view.maps.pixels, view.maps.in_pixels(box[None]))[0]
    new = decide(evidence, model.manifest)
    is_sure = "uncertain" not in (old.abstention, new.abstention)
    return is_sure and old.label in (None, *model.manifest.labels) and old.label != new.label


def _on_top(known: Boxes, seen: Boxes) -> Indices:
    """Pair boxes that fit badly, such as a person's rough one, but of which one holds the other."""
    rows, columns = neighbours(known, seen)
    first, second = known[rows], seen[columns]
    holds = contains(first, centres(second)) | contains(second, centres(first))
    return match_pairs(rows, columns, holds * (3 - growth_of(first, second)), len(known))


def _cost(card: TrackedCard, view: Comparison, catches: Indices, old: Boxes, new: Boxes) -> Floats:
    walks = [card.walks.get(card.ids[catch]) for catch in catches.tolist()]
    steps = np.reshape([walk.step if walk else (0, 0) for walk in walks], (-1, 2))
    ahead = move(centres(card.boxes[catches]) + steps * (1 + card.missed[catches, None]), view.pose)
    away = np.linalg.norm([centres(old), ahead] - centres(new), axis=2).min(axis=0)
    # The frame's edge may cut off much of an insect that walks in or out.
    is_cut = view.maps.cuts(old) | view.maps.cuts(new)
    before, now = view.strengths(old, new)
    return unlikeness(
        away / np.maximum(lengths(old), lengths(new)),
        # One that was seen at rest, and has taken no step since, is no walker.
        np.array([bool(walk and (any(walk.step) or not walk.has_rested)) for walk in walks], float),
        growth_of(old, new) / (1 + is_cut),
        # The memory may never have had it.
        np.where(before < FADED * now / 2, 1, now / before),
        # Glare or mist leaves a trace of an insect, and walking off leaves none.
        view.presence(old, FADED / 2) * card.on_card[catches],
    )
