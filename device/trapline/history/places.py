"""Where a card's catches lie in one photo."""

from dataclasses import dataclass

import numpy as np

from trapline.arrays import Boxes, Mask
from trapline.tracking.card import TrackedCard
from trapline.vision.pose import Pose, move_boxes


@dataclass(frozen=True)
class Places:
    """The arrays have a row for each catch that was known when the photo was counted."""

    # The card as it was called then. An undo may since have merged it into another.
    card_id: str
    # From that card's pixels to the photo's.
    pose: Pose
    ids: list[str]
    boxes: Boxes
    on_card: Mask

    @classmethod
    def of(cls, card: TrackedCard) -> "Places":
        """Return the places in the card's last usable photo."""
        pose = np.linalg.inv(card.placement) @ card.pose
        return cls(card.id, pose, card.ids, card.photo_boxes(), card.on_card)

    def carried_to(self, other: "Places", rows: list[int]) -> Boxes:
        """Return where some of the boxes would lie in another photo of the card."""
        # A merged card has pixels of its own, but the camera did not move when it was merged.
        if self.card_id != other.card_id:
            return self.boxes[rows]
        return move_boxes(self.boxes[rows], other.pose @ np.linalg.inv(self.pose))
