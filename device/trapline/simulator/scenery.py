"""Print on a card, leaves behind it, and the way that it swings on its string."""

import cv2
import numpy as np

from trapline.arrays import Floats, Pixels

_INK = (45, 50, 50)
_SQUARES_ACROSS, _DASHES = 10, 6
_LEAVES = 350
# How far the camera is from the card, in lengths of the card.
_DISTANCE = 1.3


def printed(bare: Pixels) -> Pixels:
    """Return a card with a dashed grid and a maker's name, the same for every card of its size."""
    pixels, (height, width) = bare.copy(), bare.shape[:2]
    square, line_px = max(width, height) // _SQUARES_ACROSS, 1 + width // 1200
    dash = square // (2 * _DASHES)
    for across in range(square // 2, max(width, height), square):
        for along in range(0, max(width, height), 2 * dash):
            pixels[across : across + line_px, along : along + dash] = _INK
            pixels[along : along + dash, across : across + line_px] = _INK
    corner = width // 14, height - square // 6
    cv2.putText(pixels, "STICKY TRAP 25", corner, 0, square / 130, _INK, 1 + line_px, cv2.LINE_AA)
    return pixels


def leaves(size: tuple[int, int], seed: int, wind: np.random.Generator) -> Pixels:
    """Return leaves in sun and shade. The seed places them, and the wind moves each a little."""
    rng, pixels = np.random.default_rng(seed), np.empty((*size[::-1], 3), np.uint8)
    cv2.rectangle(pixels, (0, 0), size, (20, 45, 25), -1)
    for _ in range(_LEAVES):
        green = rng.uniform(50, 200) * np.array([rng.uniform(0.15, 0.5), 1, rng.uniform(0.35, 0.8)])
        middle = ((rng.random(2) + wind.normal(0, 0.01, 2)) * size).astype(int).tolist()
        radii = (rng.uniform(0.4, 1) * np.array([0.07, 0.03]) * max(size)).astype(int).tolist()
        slant = rng.uniform(0, 180) + wind.normal(0, 10)
        cv2.ellipse(pixels, middle, radii, slant, 0, 360, green.tolist(), -1)
    return pixels


def swung(size: tuple[int, int], twist_degrees: float, lean_degrees: float = 0) -> Floats:
    """Return the map from a card at rest to one that twists on its string and leans from it."""
    twist, lean = (
        cv2.Rodrigues(np.radians(turn))[0]
        for turn in ((0.0, twist_degrees, 0.0), (lean_degrees, 0.0, 0.0))
    )
    (x, y), distance = np.divide(size, 2), _DISTANCE * max(size)
    # The card turns about the middle of its top edge.
    in_space = twist @ lean @ np.array([[1, 0, -x], [0, 1, 0], [0, 0, 0]])
    in_space[:, 2] += (0, -y, distance)
    seen: Floats = np.array([[distance, 0, x], [0, distance, y], [0, 0, 1]]) @ in_space
    return seen / seen[2, 2]


def hung(card: Pixels, view: Floats, behind: Pixels) -> Pixels:
    """Return a card as a view maps it into the frame, before a background of the frame's size."""
    frame = behind.copy()
    cv2.warpPerspective(card, view, frame.shape[1::-1], frame, borderMode=cv2.BORDER_TRANSPARENT)
    return frame
