"""How a frame differs from the card's memory."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from trapline.arrays import Boxes, Floats, Indices, Mask, Pixels
from trapline.tracking.matching import MANY
from trapline.vision.boxes import centres
from trapline.vision.maps import FrameMaps, filled, painted, spread, value_at, window
from trapline.vision.outline import holds, hull
from trapline.vision.pose import Pose
from trapline.vision.ranks import median

# Ink is still the same ink at this share of its strength.
FADED = 0.35
FAINTEST_INK, INSECT_INK, STRONG_INK = 6, 20, 60
# With the first share of its marks in place a pose is right, and with the second it is exact.
ALIGNED, EXACT = 0.7, 0.95
# A larger share of the frame than any insect takes.
_INTRUDER_SHARE = 0.02
_CELL_PX = 15
# A share of the memory's ink.
_LITTLE = 0.25


@dataclass(frozen=True, eq=False)
class Comparison:
    """A frame, with the memory's maps laid over it."""

    maps: FrameMaps
    pose: Pose
    ink: Pixels
    face: Pixels
    ages: Pixels

    def novelty(self, boxes: Boxes, faded: float = FADED) -> Floats:
        """Return how much of what is in each box the memory lacks."""
        return novelty(self.maps.ink, self._spread_ink, boxes, faded)

    def presence(self, boxes: Boxes, faded: float = FADED) -> Floats:
        """Return how much of what the memory has in each box is still there."""
        shares = _share_found(self.ink, self._spread_frame, boxes, faded)
        unknown = np.isnan(shares)
        shares[unknown] = self.strengths(boxes[unknown], boxes[unknown])[1] >= 2 * FAINTEST_INK
        return shares

    def strengths(self, before: Boxes, now: Boxes) -> tuple[Floats, Floats]:
        """Return the strongest ink of the memory in some boxes, and of the frame in others."""
        old, new = (
            np.array([ink[window(box)].max(initial=FAINTEST_INK) for box in boxes], float)
            for ink, boxes in zip(self._softened, (before, now), strict=True)
        )
        return old, new

    def gain(self, boxes: Boxes) -> float:
        """Return how many times as strongly the frame shows some insects as the memory does."""
        before, now = self.strengths(*[boxes[:: 1 + len(boxes) // 20]] * 2)
        gains = (now / before)[before > FAINTEST_INK]
        return float(np.median(gains)) if len(gains) >= MANY else 1.0

    def age_of(self, boxes: Boxes) -> Indices:
        """Return how many usable frames ago the new ink in each box first showed."""
        ages = (self.new_ages[window(box)][self.gained[window(box)] > 0] for box in boxes)
        return np.array([max(0, float(median(one)) - 1) if len(one) else 0 for one in ages], int)

    def is_visible(self, boxes: Boxes) -> Mask:
        """Say of each box whether bare card would show there, if the insect were gone."""
        return value_at(self.maps.face & ~self.intruder, centres(boxes)) > 0

    def is_beside(self, boxes: Boxes) -> Mask:
        """Say of each box whether it lies beside the card, where a loose outline may reach."""
        is_beside = value_at(self.maps.card_coloured, centres(boxes)) == 0
        if is_beside.any() and (points := cv2.findNonZero(self.face[::4, ::4])) is not None:
            is_beside &= ~holds(hull(4 * points.reshape(-1, 2) + 2), centres(boxes))
        return is_beside

    def marks_kept(self, apart_from: Boxes) -> float | None:
        """Return the share of the card's print, writing and dirt that is there, if it had any."""
        marks = painted((self.ink >= STRONG_INK) * ~spread(~filled(self.face), 8), apart_from, 0)
        marks &= self.maps.inside & ~self.intruder
        number = cv2.countNonZero(marks)
        return (
            1 - cv2.countNonZero(cv2.bitwise_and(marks, self.lost)) / number
            if number >= 200
            else None
        )

    @cached_property
    def in_place(self) -> float:
        """The share of the marks and insects that are exactly where the last usable frame had them.

        It is taken over the cells that have any, so that one large insect does not decide it.
        """
        marks = ((self.ink >= INSECT_INK) & (self.ages == 0)) * (self.maps.inside & ~self.intruder)
        whole, lost = (
            cv2.boxFilter(part, -1, (_CELL_PX, _CELL_PX))[::_CELL_PX, ::_CELL_PX]
            for part in (marks, marks & self.lost)
        )
        has_marks = whole > 4
        return 1 - float(np.mean(lost[has_marks] / whole[has_marks])) if has_marks.any() else 0

    @cached_property
    def is_aligned(self) -> bool:
        """Whether the card's marks and its edges are where the pose puts them."""
        return self.in_place >= ALIGNED and not self.intruder.any()

    @cached_property
    def is_unchanged(self) -> bool:
        """Whether the frame has nearly all of the memory's marks, and little else."""
        if self.in_place <= EXACT or not self.is_aligned:
            return False
        known = int(np.count_nonzero(self.ink >= INSECT_INK))
        return cv2.countNonZero(self.gained) < _LITTLE * known

    @cached_property
    def gained(self) -> Pixels:
        return _lacking(self.maps.ink, self._spread_ink)

    @cached_property
    def lost(self) -> Pixels:
        return _lacking(self.ink, self._spread_frame)

    @cached_property
    def new_ages(self) -> Pixels:
        """The memory's ages after this frame. Behind an obstacle, a change is taken to last."""
        differs = self.gained | (self.lost & self.maps.face)
        lasts = ((self.intruder & self.ages) | (~self.intruder & differs)) > 0
        return cv2.add(self.ages, np.ones_like(self.ages)) * lasts

    @cached_property
    def hidden(self) -> Pixels:
        """Where the card should be, and something else is."""
        return self.face & ~self.maps.card_coloured

    @cached_property
    def intruder(self) -> Pixels:
        """In and around a hand, a leaf or glare."""
        smallest = _INTRUDER_SHARE * self.face.size
        if cv2.countNonZero(self.hidden) < smallest:
            return np.zeros_like(self.face)
        _, parts, stats, _ = cv2.connectedComponentsWithStats(self.hidden)
        large = stats[:, cv2.CC_STAT_AREA] >= smallest
        large[0] = False
        return spread(np.take(large * np.uint8(255), np.asarray(parts, int)), 10)

    @cached_property
    def revealed(self) -> Pixels:
        """Card that no earlier frame showed."""
        return self.maps.face & ~spread(self.face, 2)

    @cached_property
    def _softened(self) -> list[Pixels]:
        """The memory's ink and the frame's, without the finest peaks, which resampling flattens."""
        return [cv2.blur(ink, (3, 3)) for ink in (self.ink, self.maps.ink)]

    @cached_property
    def _spread_ink(self) -> Pixels:
        return spread(self.ink)

    @cached_property
    def _spread_frame(self) -> Pixels:
        return spread(self.maps.ink)


def novelty(ink: Pixels, earlier: Pixels, boxes: Boxes, faded: float = FADED) -> Floats:
    """Return how much of the ink in each box an earlier map lacks."""
    shares = 1 - _share_found(ink, earlier, boxes, faded)
    for index, box in enumerate(boxes):
        # Print or the card's edge may outweigh an insect that lands on it.
        own = ink[window(box)]
        fresh = (own >= INSECT_INK) & (earlier[window(box)] < faded * own)
        shares[index] = np.fmax(shares[index], 4 * fresh.sum() / max(1, own.size))
    return shares


def _lacking(ink: Pixels, other: Pixels) -> Pixels:
    """Mark the ink that another map does not have."""
    most = cv2.max(cv2.convertScaleAbs(other, alpha=1 / FADED), np.full_like(ink, INSECT_INK))
    return cv2.compare(ink, most, cv2.CMP_GT)


def _share_found(ink: Pixels, other: Pixels, boxes: Boxes, faded: float) -> Floats:
    """Return the share of each box's strongest ink that another map has too, or NaN if blank."""
    shares = np.full(len(boxes), np.nan)
    for index, box in enumerate(boxes):
        own, others = ink[window(box)], other[window(box)]
        if (peak := own.max(initial=0)) >= FAINTEST_INK:
            strong = own >= FADED * peak
            shares[index] = np.mean(others[strong] >= faded * own[strong])
    return shares
