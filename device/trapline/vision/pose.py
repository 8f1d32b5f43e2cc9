"""Where a card lies in a frame: a 3 x 3 map from the card's pixels to the frame's."""

from collections.abc import Callable
from typing import TypeAlias

import cv2
import numpy as np

from trapline.arrays import Boxes, Floats, Mask, Pixels

Pose: TypeAlias = Floats
# No pose stretches any part of a card to more than this many times its width, or that of another.
_MAX_STRETCH = 2.5
_RANSAC_TRIES = 200


def shift(x: float, y: float, scale: complex = 1) -> Pose:
    """Scale, and turn if the scale is complex, and then move."""
    return np.array([[scale.real, -scale.imag, x], [scale.imag, scale.real, y], [0, 0, 1]], float)


def quarter_turns(pose: Pose, size: tuple[int, int]) -> list[Pose]:
    """The pose, and its three turns about the frame's middle."""
    x, y = size[0] / 2, size[1] / 2
    return [shift(x, y, turn) @ shift(-x, -y) @ pose for turn in (1, -1, 1j, -1j)]


def move(points: Floats, pose: Pose) -> Floats:
    moved = points @ pose[:, :2].T + pose[:, 2]
    return moved[..., :2] / moved[..., 2:]


def stretches(points: Floats, pose: Pose) -> Floats:
    """Return the 2 x 2 matrix by which a pose turns and stretches what lies at each point."""
    depths = points @ pose[2, :2] + pose[2, 2]
    return (pose[:2, :2] - move(points, pose)[:, :, None] * pose[2, :2]) / depths[:, None, None]


def move_boxes(boxes: Boxes, pose: Pose) -> Boxes:
    """Move each as the ellipse inside it, so that a turned box does not grow."""
    # This is `move` and `stretches` by columns, which is several times as fast on a crowded card.
    left, top, right, bottom = boxes.T
    moved = pose[:, :2] @ np.array([left + right, top + bottom]) / 2 + pose[:, 2:]
    middles, depths = moved[:2] / moved[2], moved[2]
    across, down = (pose[:2, axis, None] - middles * pose[2, axis] for axis in (0, 1))
    squared = (across * (right - left)) ** 2 + (down * (bottom - top)) ** 2
    half = np.sqrt(squared) / np.abs(2 * depths)
    return np.column_stack([*(middles - half), *(middles + half)])


def corners(size: tuple[int, int]) -> Floats:
    return np.array([[0, 0], [1, 0], [1, 1], [0, 1]], float) * size


def travel(pose: Pose, size: tuple[int, int]) -> float:
    """How far it moves a picture's corners, at most."""
    return float(np.abs(move(corners(size), pose) - corners(size)).max())


def warp(image: Pixels, pose: Pose, size: tuple[int, int]) -> Pixels:
    """Return the image under a pose, which is the image itself if nothing moves."""
    if image.shape[::-1] == size and travel(pose, size) < 0.01:
        return image
    # OpenCV puts a pixel's centre, and not its corner, on the whole number.
    centred = shift(-0.5, -0.5) @ pose @ shift(0.5, 0.5)
    return cv2.warpPerspective(image, centred, size)


def points_needed(pose: Pose) -> int:
    """Return how many points it takes to make a pose of this kind."""
    if pose[2, :2].any():
        return 4
    return 2 if np.allclose(pose[0, :2], (pose[1, 1], -pose[1, 0])) else 3


def is_plausible(pose: Pose, points: Floats) -> bool:
    """Say whether a card with these points on it could be seen so."""
    local = stretches(points, pose)
    if not (np.linalg.det(local) > _MAX_STRETCH**-4).all():
        return False
    sizes = np.linalg.svd(local, compute_uv=False)
    return bool(sizes.max() < _MAX_STRETCH * sizes.min())


def fit(source: Floats, target: Floats, tolerance_px: float) -> tuple[Pose, Mask]:
    """Return the simplest pose that carries most points to their targets, and which it does."""
    pose, agree = np.eye(3), np.zeros(len(source), bool)
    kinds: dict[int, Callable[..., tuple[Floats | None, Pixels]]]
    kinds = {2: cv2.estimateAffinePartial2D, 3: cv2.estimateAffine2D, 4: cv2.findHomography}
    for needed, estimate in kinds.items():
        if len(source) <= needed or agree.mean() > 0.95:
            break
        matrix, inliers = estimate(
            source,
            target,
            method=cv2.RANSAC,
            ransacReprojThreshold=tolerance_px,
            maxIters=_RANSAC_TRIES,
        )
        # A freer pose must gain more than a point or two that strayed could give it.
        if matrix is not None and inliers.sum() > max(needed, 1.1 * agree.sum()):
            matrix = np.vstack([matrix, (0, 0, 1)])[:3]
            if is_plausible(matrix, source[:: 1 + len(source) // 30]):
                pose, agree = matrix, inliers.ravel() > 0
    return pose, agree
