"""Decide which of the sightings that no catch explains are new catches."""

from dataclasses import dataclass, replace

import numpy as np

from trapline.arrays import Boxes, Floats
from trapline.tracking.card import Candidate, TrackedCard
from trapline.tracking.comparison import FADED, Comparison
from trapline.tracking.matching import (
    MAX_GROWTH,
    STRUGGLE,
    among,
    in_place,
    nearby,
    overlaps,
    unpaired,
)
from trapline.vision.boxes import centres, diagonals, lengths
from trapline.vision.classify import decide
from trapline.vision.false_alarms import is_pale_disc, is_smudge
from trapline.vision.maps import painted, touches, value_at, window
from trapline.vision.model import Model
from trapline.vision.pose import move_boxes

# A candidate's score halves each frame, and gains that frame's support. At the detector's own
# threshold it counts on its third frame, and one that is `CLEAR` of it counts at once.
_AT_THRESHOLD, COUNTS = 0.4, 0.7
CLEAR = COUNTS - _AT_THRESHOLD
# How many times as much the margin weighs if the classifier can name the insect.
_NAMED = 3
# The margin that something must keep if it was on the card before, and was no catch then.
_OVERRULING = 0.5
# What shows beside a hand or a leaf must outlast it, or else last this many frames.
_OBSTACLE_FRAMES = 12
# Ink that is this many times as strong as it was is a first proper look.
CLEARER = 1.5


@dataclass(frozen=True)
class Signs:
    """What one frame shows of one sighting."""

    # How far its score is from the detector's threshold towards certainty.
    margin: float
    # The card's memory has nothing like it in that place.
    is_novel: bool = True
    # Earlier frames hid its place or showed it dimly, so it has never been judged.
    was_unseen: bool = False
    # It may be a wing of a catch, a knuckle of a hand, or a catch that a gust has misplaced.
    is_crowded: bool = False
    # As much ink has just left a place nearby, so it is something old that has moved.
    has_moved: bool = False
    # It has the shape of a bead of water, or of something far out of focus.
    is_suspect: bool = False
    is_named: bool = False


def support(signs: Signs) -> float:
    """Return what a frame adds to a candidate's score."""
    is_old = not (signs.is_novel or signs.was_unseen)
    if (is_old and signs.is_crowded) or (signs.is_suspect and not signs.is_named):
        return 0
    bar = _OVERRULING if is_old else CLEAR * (signs.is_crowded or signs.has_moved)
    if bar or signs.was_unseen:
        return _AT_THRESHOLD + min(0, signs.margin - bar)
    return _AT_THRESHOLD + signs.margin * (_NAMED if signs.is_named else 1)


def find_arrivals(
    card: TrackedCard,
    model: Model,
    view: Comparison,
    boxes: Boxes,
    margins: Floats,
    caught: Boxes,
    is_any_missing: bool,
) -> dict[int, Candidate]:
    """Bring the card's candidates up to date, and return those that count, by their sighting."""
    watched = move_boxes(card.candidate_boxes(), view.pose)
    partner = in_place(watched, boxes)
    free = unpaired(len(boxes), partner)
    partner[partner < 0] = among(free, nearby(watched[partner < 0], boxes[free]))
    earlier = dict(zip(partner.tolist(), card.candidates, strict=True))
    # Under this, no number of frames adds up to a catch.
    rows = np.flatnonzero(margins > COUNTS / 2 - _AT_THRESHOLD)
    rows = rows[~view.is_beside(boxes[rows])]
    boxes, faded = boxes[rows], FADED / max(1, card.gain)
    # The pose of a card that is moving may be a pixel out, which makes any rim seem new.
    is_novel = view.novelty(boxes, faded) >= (FADED if card.rests_in(view) else 2 * FADED)
    before, now = view.strengths(boxes, boxes)
    was_unseen = touches(view.revealed, boxes)
    was_unseen |= ~is_novel & ((now > CLEARER * before) | card.is_closer_in(view.maps))
    at_obstacle = value_at(view.intruder, centres(boxes)) > 0
    is_crowded = at_obstacle | (overlaps(boxes, caught) > CLEAR)
    # While the card moves, a catch that is not found may be one that the pose has misplaced.
    is_crowded |= is_any_missing and not card.rests_in(view)
    is_crowded |= ~is_novel & (overlaps(boxes, caught, of_others=True) > CLEAR)

    card.candidates, counted = [], {}
    for index, row in enumerate(rows.tolist()):
        box, last = boxes[index], earlier.get(row, Candidate([], 0, -1))
        unseen = bool(was_unseen[index] or last.was_unseen)
        signs = Signs(float(margins[row]), bool(is_novel[index]), unseen, bool(is_crowded[index]))
        if 2 * support(signs) < COUNTS:
            continue
        age = int(view.age_of(box[None])[0])
        has_moved = last.has_moved or (signs.is_novel and _has_moved(view, box, age, caught))
        signs = _look_closer(replace(signs, has_moved=has_moved), last.score / 2, model, view, box)
        candidate = Candidate(
            move_boxes(box[None], np.linalg.inv(view.pose))[0].tolist(),
            last.score / 2 + support(signs),
            max(age, last.age + 1),
            unseen,
            has_moved,
            already_there=unseen or has_moved or not signs.is_novel,
        )
        must_wait = at_obstacle[index] and candidate.age < _OBSTACLE_FRAMES
        if round(candidate.score, 6) >= COUNTS and not must_wait:
            counted[row] = candidate
        elif 2 * support(signs) >= COUNTS:
            card.candidates.append(candidate)
    return counted


def _look_closer(signs: Signs, score: float, model: Model, view: Comparison, box: Boxes) -> Signs:
    """Add the signs that take time to measure. The classifier is asked only where it may decide."""
    pixels, box = view.maps.pixels, view.maps.in_pixels(box)
    is_suspect = is_pale_disc(pixels, box) or (
        signs.margin < _OVERRULING and is_smudge(pixels, box)
    )
    unnamed, named = (replace(signs, is_suspect=is_suspect, is_named=one) for one in (False, True))
    if not (is_suspect or support(unnamed) < COUNTS - score <= support(named)):
        return unnamed
    return named if decide(model.examine(pixels, box[None])[0], model.manifest).label else unnamed


def _has_moved(view: Comparison, box: Boxes, age: int, caught: Boxes) -> bool:
    """Say whether as much ink left the places around just as this came, and went nowhere else."""
    around, own = window(box, STRUGGLE * float(lengths(box))), window(box)
    dark = (view.maps.ink[own] & view.gained[own]).max(initial=0) / 2
    ages = view.new_ages[around].astype(int)
    is_timely = (max(1, age) <= ages) & (ages <= age + 2)
    # A large neighbour that struggles moves more ink than this has.
    away = np.maximum(*np.abs(centres(caught) - centres(box)).T)
    is_near = away < lengths(caught) + len(is_timely)
    large = caught[is_near & (diagonals(caught) > MAX_GROWTH * diagonals(box))]
    is_timely = painted(is_timely, large - np.tile([around[1].start, around[0].start], 2), 0)
    lost, gained = (
        int(np.sum(is_timely & (ink[around] & change[around] > dark)))
        for ink, change in ((view.ink, view.lost), (view.maps.ink, view.gained))
    )
    came = int(np.sum(view.maps.ink[own] & view.gained[own] > dark))
    return bool(came / 3 < lost - max(0, gained - came) < 3 * came)
