"""Know a card by the pattern of its insects, however it hangs."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from trapline.arrays import Boxes, Floats
from trapline.tracking.matching import (
    JITTER_PX,
    MANY,
    MAX_GROWTH,
    STRUGGLE,
    growth_of,
    nearby,
    tree_of,
)
from trapline.vision.boxes import centres, diagonals, lengths
from trapline.vision.pose import Pose, fit, is_plausible, move, move_boxes, points_needed, shift

if TYPE_CHECKING:
    from scipy.spatial import KDTree

# In lengths of its box: how far an insect seems to move under the last pose, and a fitted one.
_STAYED, _FITTED = 0.35, 0.1
# The most odds that an unrelated card would agree as well.
_MAX_LUCK = 0.005
# Of what luck leaves to be explained, a card keeps the first share, and mostly the second.
_MIN_KEPT, _MOST_KEPT = 0.25, 0.6
# Perspective moves an insect by up to this share of its distance from one that is held.
_SKEW = 0.15
_NEIGHBOURS, _ANCHORS, _FINALISTS, _MAX_GUESSES = 8, 20, 12, 40_000


@dataclass(frozen=True)
class Agreement:
    pose: Pose
    matched: int
    expected: int
    # The odds that one insect has a partner on an unrelated card.
    chance: float
    # So many insects were used to make the pose, and so prove nothing.
    given: int = 0

    @property
    def kept(self) -> float:
        return (self.matched / max(1, self.expected) - self.chance) / (1 - self.chance)

    @property
    def luck(self) -> float:
        """The odds that an unrelated card would agree as well, at one try."""
        from scipy.special import bdtrc

        if self.matched <= self.given:
            return np.inf
        return float(bdtrc(self.matched - self.given - 1, self.expected - self.given, self.chance))

    def convinces(self, tries: int = 1, kept: float = _MIN_KEPT) -> bool:
        return self.kept >= kept and tries * self.luck < _MAX_LUCK


@dataclass(frozen=True)
class Pattern:
    """A frame's sightings, its width and height, and the area of card in it."""

    seen: Boxes
    size: tuple[int, int]
    area: float

    def find(self, known: Boxes, pose: Pose) -> Pose | None:
        """Return where the known insects lie in the frame, starting from where they did."""
        stayed = self.agreement(known, pose)
        if stayed.convinces(kept=_MOST_KEPT):
            return pose
        moved = self._search(known, pose) if min(len(known), len(self.seen)) > MANY else None
        if moved and moved.matched > stayed.matched + 1:
            return moved.pose
        struggled = self.agreement(known, pose, STRUGGLE)
        return pose if stayed.convinces() or struggled.convinces(kept=_MOST_KEPT) else None

    def agreement(
        self, known: Boxes, pose: Pose, reach: float = _STAYED, given: int = 0
    ) -> Agreement:
        boxes = move_boxes(known, pose)
        boxes = boxes[((centres(boxes) > 0) & (centres(boxes) < self.size)).all(axis=1)]
        matched = int((nearby(boxes, self.seen, reach) >= 0).sum())
        # An unrelated sighting passes for an insect only if it is near, and of its size.
        sizes, own = np.sort(diagonals(self.seen)), diagonals(boxes)
        alike = np.searchsorted(sizes, own * MAX_GROWTH) - np.searchsorted(sizes, own / MAX_GROWTH)
        crowding = (1 + alike) * np.pi * (JITTER_PX + reach * lengths(boxes)) ** 2 / self.area
        chance = float(np.mean(-np.expm1(-crowding))) if len(boxes) else 0.0
        # A pose is not excused from more than half of the insects by leaving them out of view.
        return Agreement(pose, matched, max(len(boxes), len(known) // 2), min(chance, 0.999), given)

    def _search(self, known: Boxes, pose: Pose) -> Agreement | None:
        """Lay pairs of known neighbours on pairs of seen ones, and grow the best guesses."""
        boxes, tree = move_boxes(known, pose), tree_of(centres(self.seen))
        (own, own_arms), (others, arms) = _arms(centres(boxes)), _arms(centres(self.seen))
        guesses, tries = [], 0
        for anchor in np.random.default_rng(0).permutation(len(own))[:_ANCHORS]:
            near, alike = own_arms[anchor], growth_of(self.seen, boxes[anchor]) < 1
            # Not the very nearest, whose short arm gives a poor angle.
            for arm in near[:4][-MANY if len(own) < 100 else -1 :]:
                zooms = arms / (arm or 1)
                is_likely = (np.abs(zooms) < MAX_GROWTH) & (np.abs(zooms) > 1 / MAX_GROWTH)
                rows, columns = np.nonzero(alike[:, None] & is_likely)
                landed = others[rows, None] + zooms[rows, columns, None] * near
                miss = tree.query(np.stack([landed.real, landed.imag], axis=-1))[0]
                scores = np.exp(-((miss / (JITTER_PX + _SKEW * np.abs(near) / 2)) ** 2)).sum(axis=1)
                tries += len(scores)
                for best in np.argsort(-scores)[:2]:
                    zoom = zooms[rows[best], columns[best]]
                    offset = others[rows[best]] - zoom * own[anchor]
                    guesses.append((scores[best], anchor, shift(offset.real, offset.imag, zoom)))
            if tries > _MAX_GUESSES and len(guesses) > _FINALISTS:
                break
        found = []
        for _, anchor, guess in sorted(guesses, key=lambda one: -one[0])[:_FINALISTS]:
            grown = self._grow(boxes, anchor, guess, tree)
            found.append(self.agreement(known, grown @ pose, _FITTED, points_needed(grown)))
            if found[-1].convinces(_MAX_GUESSES, _MOST_KEPT):
                break
        found = [one for one in found if one.convinces(10 * tries)]
        return max(found, key=lambda one: one.matched, default=None)

    def _grow(self, boxes: Boxes, anchor: int, pose: Pose, tree: "KDTree") -> Pose:
        """Refit a pose to ever more of the insects around the one that it was made from."""
        points = centres(boxes)
        away = np.linalg.norm(points - points[anchor], axis=1)
        counts = [n for step in range(12) if (n := _NEIGHBOURS * 2**step) < len(boxes)]
        for count in counts + [len(boxes)] * 2:
            chosen = np.argsort(away)[: count : 1 + count // 200]
            miss, partner = tree.query(move(points[chosen], pose))
            is_near = miss < JITTER_PX + 2 * _SKEW * away[chosen]
            is_near &= growth_of(boxes[chosen], self.seen[partner]) < 1
            target = centres(self.seen[partner[is_near]])
            better, agree = fit(points[chosen[is_near]], target, 1.5 * JITTER_PX)
            if agree.sum() < max(MANY, _MIN_KEPT * len(chosen)) or not is_plausible(better, points):
                break
            pose = better
        return pose


def _arms(points: Floats) -> tuple[Floats, Floats]:
    """Return points as complex numbers, and the steps from each to its nearest neighbours."""
    near = tree_of(points).query(points, range(2, min(_NEIGHBOURS + 1, len(points)) + 1))[1]
    numbers = points @ (1, 1j)
    return numbers, numbers[near] - numbers[:, None]
