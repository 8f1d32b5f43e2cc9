"""Know a card by the pattern of its insects, however it is hung."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree
from scipy.special import bdtrc

from trapline.arrays import Boxes, Mask
from trapline.tracking.matching import MAX_GROWTH, STRUGGLE, nearby
from trapline.vision.boxes import centres, diagonals, lengths
from trapline.vision.pose import Pose, fit, move, move_boxes, quarter_turns, shift

# In lengths of its box: how far an insect that has stayed in place seems to move.
_STAYED = 0.35
# The most odds that an unrelated card would agree as well.
_MAX_LUCK = 0.005
# Of what luck leaves to be explained: a card keeps this share, or else this many insects.
_MIN_KEPT, _MANY_KEPT = 0.25, 8
_MAX_ZOOM = 1.35
_NEIGHBOURS = 10
_MAX_GUESSES = 60_000
_FINALISTS = 8
# Of the frame's width.
_NUDGE = 0.06


@dataclass(frozen=True)
class Agreement:
    pose: Pose
    matched: int
    expected: int
    # The odds that one insect has a partner on an unrelated card.
    chance: float

    @property
    def kept(self) -> float:
        return (self.matched / max(1, self.expected) - self.chance) / (1 - self.chance)

    def luck(self, tries: int = 1, given: int = 0) -> float:
        """`given` insects were used to make the pose, and so prove nothing."""
        if self.matched <= given:
            return np.inf
        return tries * float(bdtrc(self.matched - given - 1, self.expected - given, self.chance))

    def convinces(self, tries: int = 1, given: int = 0) -> bool:
        enough = self.kept >= _MIN_KEPT or self.kept * self.expected >= _MANY_KEPT
        return enough and self.luck(tries, given) < _MAX_LUCK


@dataclass(frozen=True)
class Pattern:
    """A frame's sightings, its width and height, and the area of card in it."""

    seen: Boxes
    size: tuple[int, int]
    area: float

    def agreement(self, known: Boxes, pose: Pose, reach: float = _STAYED) -> Agreement:
        boxes = move_boxes(known, pose)
        boxes = boxes[((centres(boxes) > 0) & (centres(boxes) < self.size)).all(axis=1)]
        matched = int((nearby(boxes, self.seen, reach) >= 0).sum())
        # An unrelated sighting passes for an insect only if it is near, and of its size.
        sizes, own = np.sort(diagonals(self.seen)), diagonals(boxes)
        alike = np.searchsorted(sizes, own * MAX_GROWTH) - np.searchsorted(sizes, own / MAX_GROWTH)
        crowding = np.maximum(alike, 1) * np.pi * (1.3 * reach * lengths(boxes)) ** 2 / self.area
        chance = float(np.mean(-np.expm1(-crowding))) if len(boxes) else 0.0
        return Agreement(pose, matched, len(boxes), min(chance, 0.999))

    def find(self, known: Boxes, visible: Mask, pose: Pose) -> Pose | None:
        """Return where the known insects lie in the frame, starting from where they did.

        `visible` says which of them should show if nothing has moved.
        """
        if not len(known) or not len(self.seen):
            return None
        stayed = self.agreement(known[visible], pose)
        if stayed.kept > 0.6 and stayed.convinces():
            return pose
        moved = self._search(known, pose) if len(known) > 2 else None
        if moved and moved.matched > 1.2 * stayed.matched + 1:
            return moved.pose
        struggled = self.agreement(known[visible], pose, STRUGGLE)
        if stayed.convinces() or (struggled.kept > 0.6 and struggled.convinces()):
            return pose
        return (
            self._rehung(known, pose) if len(known) <= _NEIGHBOURS and not stayed.matched else None
        )

    def _search(self, known: Boxes, pose: Pose) -> Agreement | None:
        """Lay pairs of known neighbours on pairs of seen ones, and grow the best guesses."""
        if len(self.seen) < 3:
            return None
        boxes = move_boxes(known, pose)
        points, seen = centres(boxes), centres(self.seen)
        tree = KDTree(seen)
        seen_near = tree.query(seen, range(2, min(_NEIGHBOURS + 1, len(seen)) + 1))[1]
        known_near = KDTree(points).query(points, range(2, min(_NEIGHBOURS, len(points)) + 1))[1]
        own, others = points @ (1, 1j), seen @ (1, 1j)
        arms, seen_lengths = others[seen_near] - others[:, None], lengths(self.seen)

        guesses, tries = [], 0
        rng = np.random.default_rng(0)
        for number, anchor in enumerate(rng.permutation(len(points))[:40]):
            near = own[known_near[anchor]] - own[anchor]
            # Not the very nearest, whose short arm gives a poor angle.
            for arm in near[:6][-3 if len(points) < 100 else -1 :]:
                zooms = arms / (arm or 1)
                alike = np.abs(np.log(seen_lengths / lengths(boxes[anchor]))) < np.log(2)
                rows, columns = np.nonzero(
                    alike[:, None] & (np.abs(zooms) < _MAX_ZOOM) & (np.abs(zooms) > 1 / _MAX_ZOOM)
                )
                landed = others[rows, None] + zooms[rows, columns, None] * near
                miss = tree.query(np.stack([landed.real, landed.imag], axis=-1))[0]
                scores = np.exp(-((miss / (1.5 + 0.02 * np.abs(near))) ** 2)).sum(axis=1)
                tries += len(scores)
                for best in np.argsort(-scores)[:2]:
                    zoom = zooms[rows[best], columns[best]]
                    offset = others[rows[best]] - zoom * own[anchor]
                    guesses.append((scores[best], anchor, shift(offset.real, offset.imag, zoom)))
            if tries > _MAX_GUESSES and number >= 5:
                break
        guesses.sort(key=lambda guess: -guess[0])
        grown = [
            self.agreement(known, self._grow(boxes, anchor, guess) @ pose)
            for _, anchor, guess in guesses[:_FINALISTS]
        ]
        # A pose that leaves most insects out of view is not tested by them.
        fair = [one for one in grown if one.expected >= min(20, 0.5 * len(known))]
        best_one = min(fair, key=lambda one: (one.luck(given=2), -one.matched), default=None)
        return best_one if best_one and best_one.convinces(10 * tries, given=2) else None

    def _grow(self, boxes: Boxes, anchor: int, pose: Pose) -> Pose:
        """Refit a pose to ever more of the insects around the one that it was made from."""
        points = centres(boxes)
        outward = np.argsort(np.linalg.norm(points - points[anchor], axis=1))
        counts = [n for step in range(7) if (n := _NEIGHBOURS * 3**step) < len(boxes)]
        for count in [*counts, len(boxes), len(boxes)]:
            chosen = outward[:count][:: 1 + count // 300]
            partner = nearby(move_boxes(boxes[chosen], pose), self.seen, reach=1.0)
            source, target = points[chosen[partner >= 0]], centres(self.seen[partner[partner >= 0]])
            better, agree = fit(source, target, tolerance_px=2.5)
            if agree.sum() < 3:
                break
            pose = better
        return pose

    def _rehung(self, known: Boxes, pose: Pose) -> Pose | None:
        """A few insects make a weak pattern, but may be where a nudge or a turn puts them."""
        guesses = []
        for turned in quarter_turns(pose, self.size):
            steps = (centres(self.seen)[:, None] - move(centres(known), turned)).reshape(-1, 2)
            for x, y in steps[np.linalg.norm(steps, axis=1) < _NUDGE * max(self.size)][:50]:
                guesses.append(self.agreement(known, shift(x, y) @ turned, reach=1.0))
        best = max(guesses, key=lambda guess: guess.matched, default=None)
        if best is None:
            return None
        all_there = best.matched == len(known) >= len(self.seen) - 3
        return best.pose if all_there or best.convinces(len(guesses), given=1) else None
