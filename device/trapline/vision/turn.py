"""The eight ways to turn and mirror a picture."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from trapline.arrays import Floats, Pixels


class Turn(NamedTuple):
    """Swap the axes, then mirror left to right, then top to bottom."""

    swap: bool = False
    mirror_x: bool = False
    mirror_y: bool = False

    def pixels(self, pixels: Pixels) -> Pixels:
        if self.swap:
            pixels = cv2.transpose(pixels)
        if self.mirror_x or self.mirror_y:
            axis = -1 if self.mirror_x and self.mirror_y else int(self.mirror_x)
            pixels = cv2.flip(pixels, axis, dst=pixels if self.swap else None)
        return pixels

    def view(self, pixels: Pixels) -> Pixels:
        """Turn a picture without copying it. Only small pieces of the result are quick to read."""
        down, across = (-1 if mirrored else 1 for mirrored in (self.mirror_y, self.mirror_x))
        return (pixels.swapaxes(0, 1) if self.swap else pixels)[::down, ::across]

    def points(self, points: Floats, size: Sequence[int]) -> Floats:
        """Move x, y pairs along with a picture that had this width and height."""
        if self.swap:
            points, size = points[..., ::-1], size[::-1]
        return np.where((self.mirror_x, self.mirror_y), np.subtract(size, points), points)

    def inverse(self) -> "Turn":
        return Turn(True, self.mirror_y, self.mirror_x) if self.swap else self


# What makes a photo with each EXIF orientation upright.
EXIF_TURNS = {
    1: Turn(),
    2: Turn(mirror_x=True),
    3: Turn(mirror_x=True, mirror_y=True),
    4: Turn(mirror_y=True),
    5: Turn(swap=True),
    6: Turn(swap=True, mirror_x=True),
    7: Turn(swap=True, mirror_x=True, mirror_y=True),
    8: Turn(swap=True, mirror_y=True),
}


def standard_turn(pixels: Pixels) -> Turn:
    """The turn that lays a picture the same way however it came: wide, and brighter top left."""
    height, width = pixels.shape[:2]
    left, right = pixels[:, : width // 2], pixels[:, -(width // 2) :]
    top, bottom = pixels[: height // 2], pixels[-(height // 2) :]
    across = sum(cv2.sumElems(right)) - sum(cv2.sumElems(left))
    down = sum(cv2.sumElems(bottom)) - sum(cv2.sumElems(top))
    if (height, abs(down)) > (width, abs(across)):
        return Turn(True, down > 0, across > 0)
    return Turn(False, across > 0, down > 0)
