"""Measure a frame against a card, for the verdict."""

import cv2
import numpy as np

from trapline.arrays import Boxes, Floats, Pixels
from trapline.tracking.card import TrackedCard
from trapline.tracking.comparison import FADED, FAINTEST_INK, Comparison
from trapline.tracking.matching import MANY, is_unpaired, nearby
from trapline.tracking.scanner import Sightings
from trapline.tracking.verdict import MAX_HIDDEN, Evidence
from trapline.vision.boxes import centres
from trapline.vision.maps import has_card_hue, window
from trapline.vision.outline import area, hull
from trapline.vision.pose import move_boxes
from trapline.vision.surfaces import is_fresh_card_colour

# Two numbers of insects, or two outlines, are much the same if they have this share in common.
_ALIKE = 0.75
# Daylight shifts a card's hue and saturation by less, in OpenCV's units.
_LIGHT_SHIFT = 30, 100
# Within three pixels, a smudge's ink rises by less than the first share, and an insect's by more
# than the second. About this many catches are measured.
_SOFT, _CRISP, _SAMPLE = 0.5, 0.7, 40
_NEXT = np.ones((3, 3), np.uint8)


def measure(
    card: TrackedCard,
    view: Comparison,
    sightings: Sightings,
    threshold: float,
    is_found: bool,
    is_soon: bool,
) -> Evidence:
    """`is_found`: the pattern of the card's insects is in the frame, at the view's pose."""
    maps, everywhere = view.maps, move_boxes(card.boxes, view.pose)
    partner = sightings.in_place_of(everywhere)
    is_sure = sightings.scores >= threshold
    strangers = sightings.boxes[is_sure & is_unpaired(len(is_sure), partner)]
    boxes, is_seen = everywhere[card.on_card], partner[card.on_card] >= 0
    is_visible = view.is_visible(boxes)
    missing = boxes[is_visible & ~is_seen]
    gone = missing[view.presence(missing) < FADED]
    smeared = _count_smudges(view, missing, is_found=False)
    smeared += _count_smudges(view, boxes[is_visible & is_seen], is_found=True)
    if len(gone) < 2 * MANY and len(strangers) <= len(gone) + 1:
        # Among so few, one of the same size nearby is more likely the same insect.
        walked = nearby(gone, strangers)
        # If most have vanished, it lies there by chance.
        if 2 * np.count_nonzero(walked >= 0) >= len(gone):
            gone, strangers = gone[walked < 0], np.delete(strangers, walked[walked >= 0], axis=0)
    # A pose that fits only one part of the card makes strangers of the rest.
    is_partial = min(len(gone), len(strangers)) >= MANY
    is_partial = is_partial and 2 * _spread_of(boxes[is_seen]) < _spread_of(boxes[is_visible])

    whole = max(1, cv2.countNonZero(view.face))
    hidden, revealed = (cv2.countNonZero(part) / whole for part in (view.hidden, view.revealed))
    shows_through = is_seen.sum() >= max(MANY, _ALIKE * len(boxes))
    is_recoloured = _is_recoloured(card.colour, maps.colour)
    contrast = view.gain(boxes[is_visible])
    numbers = sorted((len(boxes), int(is_sure.sum())))
    return Evidence(
        expected=int(is_visible.sum()),
        gone=len(gone),
        smeared=smeared,
        contrast=contrast,
        strangers=len(strangers),
        is_recognised=is_found and not is_partial,
        is_misaligned=not (view.is_aligned or card.rests_in(view)),
        hidden=0 if shows_through else hidden - revealed,
        looks_different=not is_found
        and (
            is_recoloured or min(hidden, revealed) > MAX_HIDDEN or _has_lost_marks(view, everywhere)
        ),
        is_clear=(is_partial or not is_found or contrast < FADED)
        and maps.has_sharp_marks
        and (len(strangers) > 0 or not is_recoloured or is_fresh_card_colour(maps.colour)),
        may_be_swinging=is_found
        or hidden + revealed > 1 - _ALIKE
        or numbers[0] >= _ALIKE * numbers[1],
        has_lasted=sightings.is_steady or not is_soon,
    )


def _count_smudges(view: Comparison, boxes: Boxes, is_found: bool) -> int:
    """Estimate how many boxes have ink but no edge. A sharp frame has none, whatever it lacks.

    The detector still finds a large insect that is blurred. Such a one counts if it had an edge
    before, since a lens may be soft in its corners for good.
    """
    sample = boxes[:: 1 + len(boxes) // _SAMPLE]
    smudges = sum(
        _edge(view.maps.ink, box) < _SOFT and not (is_found and _edge(view.ink, box) < _CRISP)
        for box in sample
    )
    return round(smudges * len(boxes) / max(1, len(sample)))


def _edge(ink: Pixels, box: Boxes) -> float:
    """Return the steepest rise of ink in a box, as a share of its strongest, or NaN if blank."""
    part = ink[window(box, margin_px=2)]
    if (peak := int(part.max(initial=0))) < FAINTEST_INK:
        return np.nan
    return int(cv2.morphologyEx(part, cv2.MORPH_GRADIENT, _NEXT).max()) / peak


def _has_lost_marks(view: Comparison, boxes: Boxes) -> bool:
    kept = view.marks_kept(boxes)
    return kept is not None and kept < FADED


def _spread_of(boxes: Boxes) -> float:
    return area(hull(centres(boxes))) if len(boxes) else 0


def _is_recoloured(old: list[float] | None, new: Floats) -> bool:
    if old is None:
        return False
    was_painted, is_painted = has_card_hue(np.array([old[0], new[0]], int))
    is_coloured = min(old[1], new[1]) > _LIGHT_SHIFT[1] / 2
    shifts = is_coloured * abs((new[0] - old[0] + 90) % 180 - 90), abs(new[1] - old[1])
    return bool(
        np.greater(shifts, _LIGHT_SHIFT).any() or (is_coloured and was_painted > is_painted)
    )
