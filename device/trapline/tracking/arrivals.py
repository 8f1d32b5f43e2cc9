"""Decide which of the sightings that no catch explains are new catches."""

from typing import NamedTuple

import numpy as np

from trapline.arrays import Boxes, Floats, Indices, Mask
from trapline.tracking.card import Candidate, TrackedCard
from trapline.tracking.matching import in_place, nearby_among, share_inside
from trapline.tracking.memory import Comparison
from trapline.vision.boxes import centres, contains
from trapline.vision.classify import decide
from trapline.vision.false_alarms import is_pale_disc, is_smudge
from trapline.vision.maps import FrameMaps, value_at
from trapline.vision.model import Model
from trapline.vision.pose import Pose, move_boxes

# A doubtful arrival is judged on its third frame.
WATCHED_FRAMES = 3
# How far from the detector's threshold to certainty a score must be: to count at once if the
# insect can be named; to do so if not, or to count where false detections are common; and to
# overrule an earlier frame.
_NAMED, _CLEAR, _OVERRULING = 0.1, 0.3, 0.5
_MIN_NOVELTY = 0.4
# The share of an insect's ink that is a trace of it, and the gain that makes a view clearer.
_TRACE, _CLEARER = 0.06, 1.5
# Light moves a score by about this much.
_NEAR_MISS, _RELIT_LEVELS = 0.08, 6
_OVERLAP = 0.3
# Of the frame's width. Each nudge moves insects in and out of view here.
_RIM = 0.03


class Arrivals(NamedTuple):
    sightings: Indices
    # Found late: it was on the card before, out of sight or passed over.
    already_there: Mask


def _raised(threshold: float, share: float | Floats) -> float | Floats:
    return threshold + share * (1 - threshold)


def to_revisit(card: TrackedCard, maps: FrameMaps, pose: Pose) -> Boxes:
    """What the detector should see again though it has not changed: other light may tip it."""
    near, light = card.near_misses
    relit = np.abs(maps.light_on(move_boxes(near, pose)) - light).max(axis=1) > _RELIT_LEVELS
    return move_boxes(np.concatenate([card.candidate_boxes(), near[relit]]), pose)


def find_arrivals(
    card: TrackedCard,
    model: Model,
    view: Comparison,
    boxes: Boxes,
    scores: Floats,
    caught: Boxes,
) -> Arrivals:
    """Also brings the card's candidates up to date. `caught` has the catches' boxes."""
    threshold = model.manifest.detector.threshold
    needs, novel, at_once = np.full(len(boxes), np.inf), *np.zeros((2, len(boxes)), bool)
    if (strong := scores >= threshold - _NEAR_MISS).any():
        needs[strong], novel[strong], at_once[strong] = _standards(
            view, boxes[strong], caught, threshold
        )
    on_photo = boxes / view.maps.scale
    suspect, doubtful = np.zeros(len(boxes), bool), scores < _raised(threshold, _CLEAR)
    for index in np.flatnonzero(scores >= needs):
        place = view.maps.pixels, on_photo[index]
        suspect[index] = is_pale_disc(*place) or (doubtful[index] and is_smudge(*place))
    at_once &= scores >= _raised(threshold, _NAMED)
    # Only a name gets these counted, or counted at once.
    asked = np.flatnonzero(suspect | (at_once & doubtful))
    for index, row in zip(asked, model.examine(view.maps.pixels, on_photo[asked]), strict=True):
        if decide(row, model.manifest).label is None:
            at_once[index] = False
            needs[index] = np.inf if suspect[index] else needs[index]

    watched = move_boxes(card.candidate_boxes(), view.pose)
    partner = in_place(watched, boxes)
    free = np.setdiff1d(np.flatnonzero(novel), partner)
    partner[partner < 0] = nearby_among(watched[partner < 0], boxes, free)
    on_card = move_boxes(boxes, np.linalg.inv(view.pose)).tolist()
    fresh = np.setdiff1d(np.flatnonzero(scores >= needs), partner).tolist()
    candidates = card.candidates + [
        Candidate(on_card[index], [], float(needs[index]), not novel[index]) for index in fresh
    ]

    near = (scores < needs) & (scores >= needs - _NEAR_MISS)
    card.near_misses = np.reshape(on_card, (-1, 4))[near], view.maps.light_on(boxes[near])
    card.candidates, counted = [], {}
    for candidate, index in zip(candidates, partner.tolist() + fresh, strict=True):
        candidate.scores.append(float(scores[index]) if index >= 0 else 0.0)
        held = len(candidate.scores) == WATCHED_FRAMES
        if (
            held
            and index >= 0
            and not (candidate.already_there or view.novelty(boxes[[index]]).item() > 0)
        ):
            # It only seemed new, under the edge of a shadow.
            continue
        if index >= 0 and (
            at_once[index] or (held and np.median(candidate.scores) >= candidate.needs)
        ):
            counted[index] = candidate.already_there
        elif not held:
            candidate.box = on_card[index] if index >= 0 else candidate.box
            card.candidates.append(candidate)
    return Arrivals(np.array(list(counted), int), np.array(list(counted.values()), bool))


def _standards(
    view: Comparison, boxes: Boxes, caught: Boxes, threshold: float
) -> tuple[Floats, Mask, Mask]:
    """Return the score that each must keep up, whether it is new, and whether it may count at once.

    A detector's score wanders with the light, and in a week every speck would once pass the
    threshold. So what was on the card before, and was no catch then, must score far higher.
    """
    middles = centres(boxes)
    # Out of sight until now, it has never been judged.
    revealed = value_at(view.revealed, middles) > 0
    novel = view.novelty(boxes) >= _MIN_NOVELTY
    # Nor has what an earlier frame showed only dimly, as through a wet lens.
    revealed |= ~novel & (view.gains(boxes) > _CLEARER)
    for index in np.flatnonzero(novel & (view.novelty(boxes, _TRACE) < _MIN_NOVELTY)):
        around = caught[np.linalg.norm(centres(caught) - middles[index], axis=1).argsort()[:3]]
        revealed[index] |= len(around) > 0 and np.median(view.gains(around)) > _CLEARER
    novel &= ~revealed
    # It may be a wing of its neighbour, or a knuckle.
    part = share_inside(boxes, caught) > _OVERLAP
    astray = (value_at(view.intruder | view.bench, middles) > 0) & ~revealed
    plain = novel & ~part & ~astray
    needs = np.asarray(
        _raised(threshold, np.select([plain | revealed, novel], [0, _CLEAR], _OVERRULING))
    )

    rim = _RIM * max(view.maps.size)
    inner = contains(np.array([rim, rim, *np.subtract(view.maps.size, rim)]), middles)
    holds_a_catch = share_inside(boxes, caught, of_others=True) > _OVERLAP
    needs[~novel & (part | holds_a_catch | astray | ~inner)] = np.inf
    return needs, novel, plain
