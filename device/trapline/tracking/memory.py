"""The card as the ledger knows it, and what it learns from a frame."""

from dataclasses import dataclass

import cv2
import numpy as np

from trapline.arrays import Boxes, Pixels
from trapline.tracking.comparison import Comparison
from trapline.vision.maps import FrameMaps, painted, spread
from trapline.vision.pose import Pose, travel, warp

# A card that has moved by less is at rest.
RESTING_PX = 4
# A change that has lasted this many usable frames, and is no catch, has become part of the card.
LASTING_FRAMES = 72


@dataclass
class Memory:
    """The card's first frame, with each catch and each lasting change since."""

    ink: Pixels
    face: Pixels
    # From these maps' pixels to the card's.
    origin: Pose
    # For how many usable frames each pixel has differed from `ink`.
    ages: Pixels

    @classmethod
    def of(cls, maps: FrameMaps, pose: Pose) -> "Memory":
        return cls(maps.ink, maps.face, np.linalg.inv(pose), np.zeros_like(maps.ink))

    def recall(self, maps: FrameMaps, pose: Pose) -> Comparison:
        onto, size = pose @ self.origin, maps.size
        face = _warp_mask(self.face, onto, size)
        return Comparison(maps, pose, warp(self.ink, onto, size), face, warp(self.ages, onto, size))

    def learn(self, view: Comparison, boxes: Boxes, is_resting: bool) -> None:
        """Age what differs. At rest, take the boxes, and whatever is revealed or has lasted."""
        if is_resting and travel(view.pose @ self.origin, view.maps.size) > RESTING_PX:
            self.ink, self.face, self.origin = view.ink, view.face, np.linalg.inv(view.pose)
        back, size = np.linalg.inv(view.pose @ self.origin), self.ink.shape[::-1]
        ages = view.new_ages
        if is_resting:
            lasting = cv2.inRange(ages, np.array(LASTING_FRAMES), np.array(255))
            where = painted(view.revealed | lasting, boxes, 255)
            ages, where = ages & ~where, _warp_mask(where, back, size)
            self.ink = cv2.copyTo(warp(view.maps.ink, back, size), where, self.ink.copy())
            self.face = self.face | (_warp_mask(view.maps.face, back, size) & where)
        # Spread, so that resampling does not make a thin mark younger.
        self.ages = warp(spread(ages), back, size)


def _warp_mask(mask: Pixels, pose: Pose, size: tuple[int, int]) -> Pixels:
    return cv2.threshold(warp(mask, pose, size), 127, 255, cv2.THRESH_BINARY)[1]
