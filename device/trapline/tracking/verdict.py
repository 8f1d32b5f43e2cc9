"""Whether a frame shows the card that the trap knows, another one, or none."""

from typing import Literal

import cv2
import numpy as np

from trapline.tracking.card import TrackedCard
from trapline.tracking.matching import in_place, nearby
from trapline.tracking.memory import Comparison
from trapline.tracking.pattern import Pattern
from trapline.tracking.scanner import Sightings
from trapline.vision.boxes import centres
from trapline.vision.maps import FrameMaps, has_card_hue, spread, value_at
from trapline.vision.pose import Pose, move_boxes
from trapline.vision.surfaces import is_fresh_card_colour

Verdict = Literal["same", "swapped", "blocked", "blurred"]
MAX_HIDDEN = 0.4
# So many insects do not all leave between two frames.
MANY = 3
# Fog or defocus leaves this much of an insect's contrast, where an escape leaves none.
_SMEARED = 0.08
_MAX_SMEARED = 0.3
# Nightfall leaves a card's insects over this share of their contrast, and a misted lens less.
_HAZE = 0.3
# In OpenCV's hues: what daylight does to a card, and what only another card does.
_LIGHT_HUES, _OTHER_HUES = 15, 45


def find(card: TrackedCard, view: Comparison, sightings: Sightings) -> Pose | None:
    """The card's pose, if its insects are there to tell it."""
    known = card.boxes[card.landmarks()]
    boxes = move_boxes(known, view.pose)
    # What was counted on the bench stays when the card goes.
    on_bench = value_at(view.bench, centres(boxes)) > 0
    pattern = Pattern(sightings.boxes, view.maps.size, max(1, cv2.countNonZero(view.maps.face)))
    hidden = value_at(view.intruder, centres(boxes[~on_bench])) > 0
    return pattern.find(known[~on_bench], ~hidden, view.pose)


def judge_card(
    card: TrackedCard, view: Comparison, sightings: Sightings, threshold: float, found: bool
) -> Verdict:
    """`found`: the card's insects were recognised, in the view's pose."""
    boxes = move_boxes(card.boxes[card.on_card], view.pose)
    boxes = boxes[value_at(~view.bench, centres(boxes)) > 0]
    partner = in_place(boxes, sightings.boxes)
    seen, visible = partner >= 0, view.is_visible(boxes)
    # A change of colour is no obstacle if insects show through it.
    behind = value_at(view.hidden, centres(boxes)) > 0
    blocked = view.hidden_share > MAX_HIDDEN and not seen[behind].sum() > max(1, behind.sum() / 2)
    if found and blocked:
        return "blocked"
    if found and (view.contrast(boxes[seen]) or np.inf) < _HAZE * card.contrast:
        return "blurred"
    if found and (visible & ~seen).sum() < max(MANY, _MAX_SMEARED * visible.sum()):
        return "same"

    others = np.setdiff1d(np.flatnonzero(sightings.scores >= threshold), partner)
    others = sightings.boxes[others]
    others = others[value_at(spread(view.maps.face, 6), centres(others)) > 0]
    strangers = int((view.novelty(others) > 0.5).sum())
    unfound = int((view.presence(boxes[visible & ~seen], _SMEARED) > 0.6).sum())
    if unfound >= max(MANY, visible.sum() * (_MAX_SMEARED if found else 0.5), strangers):
        return "blurred"
    if found:
        return "same"

    hue_change = _hue_change(card, view.maps)
    odd_colour = hue_change > _LIGHT_HUES and not is_fresh_card_colour(view.maps.colour)
    if strangers < (2 * MANY if odd_colour else MANY if blocked else 0):
        return "blocked"
    if blocked or hue_change > _OTHER_HUES or visible.sum() >= MANY:
        return "swapped"
    # A nearly empty card: its one or two insects may just have moved or escaped.
    kept = view.marks_kept()
    if kept is not None and not seen.any() and kept < 0.4:
        return "swapped"
    # In a crowd, something is near anything.
    traced = unfound or (nearby(boxes, sightings.boxes) >= 0).any()
    return "swapped" if len(boxes) and strangers > (4 * MANY if traced else MANY) else "same"


def bears_its_marks(card: TrackedCard, view: Comparison) -> bool:
    if (view.marks_kept() or 0) <= 0.8:
        return False
    # The next card has the same print on it, but not the same catches.
    boxes = move_boxes(card.boxes[card.on_card], view.pose)
    return len(boxes) < MANY or float(np.median(view.presence(boxes))) > 0.6


def _hue_change(card: TrackedCard, maps: FrameMaps) -> float:
    """A change to or from white or grey, or to no card's hue, counts as a large one."""
    (hue, saturation, _), (old_hue, old_saturation, _) = maps.colour, card.colour or maps.colour
    if min(saturation, old_saturation) < 45:
        return 90.0 * (abs(saturation - old_saturation) > 50)
    if has_card_hue(np.array(round(old_hue))) and not has_card_hue(np.array(round(hue))):
        return 90.0
    return float(abs((hue - old_hue + 90) % 180 - 90))
