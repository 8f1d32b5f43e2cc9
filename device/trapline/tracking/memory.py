"""The card as the ledger knows it: its first frame, and each catch added since."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from trapline.arrays import Boxes, Floats, Mask, Pixels
from trapline.vision.boxes import bounds, centres
from trapline.vision.maps import FrameMaps, filled, spread, value_at, window
from trapline.vision.pose import Pose, corners, fit, move, shift, travel, warp

# Where the card was never seen, anything may have been on it.
_UNSEEN_INK = 255
# Ink is still the same ink at this share of its strength.
_FADED = 0.35
# A larger share of the frame than any insect takes.
_INTRUDER_SHARE = 0.02
_FAINTEST_INK, _INSECT_INK, _STRONG_INK = 6, 20, 90
# The least of its box that an insect's body fills.
_BODY_SHARE = 0.11
_MIN_MARKS_PX = 400


@dataclass
class Memory:
    ink: Pixels
    face: Pixels
    # From these maps' pixels to the card's.
    origin: Pose

    @classmethod
    def of(cls, maps: FrameMaps, pose: Pose) -> "Memory":
        return cls(maps.ink.copy(), maps.face.copy(), np.linalg.inv(pose))

    def recall(self, maps: FrameMaps, pose: Pose) -> "Comparison":
        onto = pose @ self.origin
        if self.ink.shape == maps.ink.shape and travel(onto, maps.size) < 0.01:
            return Comparison(maps, pose, self.ink.copy(), self.face.copy())
        ink = warp(self.ink, onto, maps.size, _UNSEEN_INK)
        return Comparison(maps, pose, ink, _warp_mask(self.face, onto, maps.size))

    def learn(self, maps: FrameMaps, pose: Pose, where: Pixels) -> None:
        """Take the frame's word for what is on the card wherever a mask is set."""
        self._make_room(move(corners(maps.size), np.linalg.inv(pose @ self.origin)))
        back, size = np.linalg.inv(pose @ self.origin), self.ink.shape[::-1]
        where = _warp_mask(where, back, size)
        cv2.copyTo(warp(maps.ink, back, size), where, self.ink)
        cv2.copyTo(cv2.max(self.face, _warp_mask(maps.face, back, size)), where, self.face)

    def _make_room(self, points: Floats) -> None:
        size = np.array(self.ink.shape[::-1])
        low, high = bounds(points).reshape(2, 2)
        # Room for a card of twice the width, and no more for any amount of drift.
        room = max(0, 1600 - size.max() // 2)
        left, top, right, bottom = np.r_[-low, high - size].round().clip(0, room).astype(int)
        margins = ((top, bottom), (left, right))
        if np.any(margins):
            self.ink = np.pad(self.ink, margins, constant_values=_UNSEEN_INK)
            self.face = np.pad(self.face, margins)
            self.origin = self.origin @ shift(-left, -top)


@dataclass(frozen=True, eq=False)
class Comparison:
    """A frame, with the memory's maps laid over it."""

    maps: FrameMaps
    pose: Pose
    ink: Pixels
    face: Pixels

    def novelty(self, boxes: Boxes, faded: float = _FADED) -> Floats:
        """How much of what is in each box the memory lacks."""
        shares = 1 - _share_found(self.maps.ink, self._spread_ink, boxes, faded, if_blank=1)
        for index, box in enumerate(boxes):
            # The edge of the card, or of a label, outweighs an insect that lands against it.
            if len(np.unique(self.face[window(box, margin_px=4)])) > 1:
                ink = self.maps.ink[window(box)]
                fresh = (ink >= _INSECT_INK) & (self._spread_ink[window(box)] < faded * ink)
                shares[index] = max(shares[index], fresh.sum() / max(1, _BODY_SHARE * ink.size))
        return shares

    def presence(self, boxes: Boxes, faded: float = _FADED) -> Floats:
        """How much of what the memory has in each box is still there."""
        return _share_found(self.ink, self._spread_frame, boxes, faded, if_blank=0)

    def gains(self, boxes: Boxes) -> Floats:
        """How many times as strong each box's ink is as it was."""
        peaks = [[ink[window(box)].max(initial=0) for box in boxes] for ink in self._softened]
        now, before = np.maximum(peaks, _FAINTEST_INK)
        return now / before

    def contrast(self, boxes: Boxes) -> float | None:
        """The typical gain of a card's insects, if it has enough to tell."""
        return (
            float(np.median(self.gains(boxes[:: 1 + len(boxes) // 40])))
            if len(boxes) >= 3
            else None
        )

    def is_visible(self, boxes: Boxes) -> Mask:
        """Whether bare card would show, if the insect were gone."""
        return value_at(self.maps.face & ~self.intruder, centres(boxes)) > 0

    @cached_property
    def hidden(self) -> Pixels:
        """Where the card should be, and something else is."""
        return self.face & ~self.maps.face

    @cached_property
    def hidden_share(self) -> float:
        return cv2.countNonZero(self.hidden) / max(1, cv2.countNonZero(self.face))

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
    def bench(self) -> Pixels:
        """What lies around the card."""
        return ~spread(filled(self.face), 4)

    @cached_property
    def revealed(self) -> Pixels:
        """Card that no earlier frame showed."""
        return self.maps.face & ~spread(self.face, 2)

    def marks_kept(self) -> float | None:
        """The share of the card's writing, label and dirt that is still there, if it had any."""
        middle = ~spread(~filled(self.face), 12) & filled(self.maps.face)
        marks = (self.ink >= _STRONG_INK) & (middle > 0)
        kept = spread(self.maps.ink, 2)[marks] >= _FADED * self.ink[marks]
        return float(kept.mean()) if len(kept) >= _MIN_MARKS_PX else None

    def follow(self) -> Pose:
        """Correct the pose for a nudge, by where the card's marks have gone."""
        half = (self.maps.size[0] // 2, self.maps.size[1] // 2)
        ink, face = (cv2.resize(image, half) for image in (self.ink, self.face))
        points = cv2.goodFeaturesToTrack(ink, 80, 0.03, 12, mask=~spread(~filled(face), 3))
        if points is None or len(points) < 3:
            return self.pose
        points = points.reshape(-1, 2) * 2 + 0.5
        found, tracked, _ = cv2.calcOpticalFlowPyrLK(
            self.ink, self.maps.ink, points, points.copy(), winSize=(17, 17), maxLevel=3
        )
        there = (tracked.ravel() > 0) & (
            value_at(self._spread_frame, found) >= _FADED * value_at(self.ink, points)
        )
        nudge, agree = fit(points[there] + 0.5, found[there] + 0.5, tolerance_px=1.0)
        held = points[there][agree]
        # Marks that lie together may be one insect, struggling.
        trusted = (
            len(held) >= max(3, 0.3 * len(points)) and np.ptp(held, axis=0).max() > half[0] / 3
        )
        return nudge @ self.pose if trusted and travel(nudge, self.maps.size) > 0.4 else self.pose

    @cached_property
    def _softened(self) -> list[Pixels]:
        """The frame's ink and the memory's, whose finest peaks resampling has flattened."""
        return [cv2.blur(ink, (3, 3)) for ink in (self.maps.ink, self.ink)]

    @cached_property
    def _spread_ink(self) -> Pixels:
        return spread(self.ink)

    @cached_property
    def _spread_frame(self) -> Pixels:
        return spread(self.maps.ink)


def _warp_mask(mask: Pixels, pose: Pose, size: tuple[int, int]) -> Pixels:
    return cv2.threshold(warp(mask, pose, size), 127, 255, cv2.THRESH_BINARY)[1]


def _share_found(ink: Pixels, other: Pixels, boxes: Boxes, faded: float, if_blank: float) -> Floats:
    """For each box, the share of its strongest ink that another map has too."""
    shares = np.full(len(boxes), float(if_blank))
    for index, box in enumerate(boxes):
        own, others = ink[window(box)], other[window(box)]
        if (peak := own.max(initial=0)) >= _FAINTEST_INK:
            strong = own >= 0.4 * peak
            shares[index] = np.mean(others[strong] >= faded * own[strong])
    return shares
