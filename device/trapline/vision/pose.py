"""Where a card lies in a frame: a 3 x 3 map from the card's pixels to the frame's."""

from typing import TypeAlias

import cv2
import numpy as np

from trapline.arrays import Boxes, Floats, Mask, Pixels
from trapline.vision.boxes import centres

Pose: TypeAlias = Floats
# Perspective has twice the freedom of a turn, and needs enough points to pin it down.
_PERSPECTIVE_POINTS = 16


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


def move_boxes(boxes: Boxes, pose: Pose) -> Boxes:
    """Move each as the ellipse inside it, so that a turned box does not grow."""
    half = np.sqrt((boxes[:, 2:] - boxes[:, :2]) ** 2 @ (pose[:2, :2] / pose[2, 2]).T ** 2) / 2
    middle = move(centres(boxes), pose)
    return np.hstack([middle - half, middle + half])


def corners(size: tuple[int, int]) -> Floats:
    return np.array([[0, 0], [1, 0], [1, 1], [0, 1]], float) * size


def travel(pose: Pose, size: tuple[int, int]) -> float:
    """How far it moves a picture's corners, at most."""
    return float(np.abs(move(corners(size), pose) - corners(size)).max())


def warp(image: Pixels, pose: Pose, size: tuple[int, int], outside: int = 0) -> Pixels:
    # OpenCV puts a pixel's centre, and not its corner, on the whole number.
    centred = shift(-0.5, -0.5) @ pose @ shift(0.5, 0.5)
    return cv2.warpPerspective(image, centred, size, borderValue=(outside,))


def fit(source: Floats, target: Floats, tolerance_px: float) -> tuple[Pose, Mask]:
    """Return the simplest pose that carries most points to their targets, and which it does."""
    pose, agree = np.eye(3), np.zeros(len(source), bool)
    if len(source) >= 2:
        matrix, inliers = cv2.estimateAffinePartial2D(
            source, target, None, cv2.RANSAC, tolerance_px
        )
        if matrix is not None and 0.25 < np.hypot(*matrix[0, :2]) < 4:
            pose[:2], agree = matrix, inliers.ravel() > 0
    if len(source) >= _PERSPECTIVE_POINTS and agree.mean() < 0.85:
        matrix, inliers = cv2.findHomography(source, target, cv2.RANSAC, tolerance_px)
        better = matrix is not None and inliers.sum() >= max(_PERSPECTIVE_POINTS, 1.2 * agree.sum())
        if better and np.abs(matrix[2, :2]).max() * np.abs(source).max() < 0.3:
            return matrix, inliers.ravel() > 0
    return pose, agree
