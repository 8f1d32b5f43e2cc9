"""Draw what is printed or written on a card, or burnt into its photo. All work in place."""

import string

import cv2
import numpy as np

from trapline.arrays import Floats, Pixels
from trapline_training.data.augment import lay, log_uniform

# Black, green, blue, red and grey, in BGR.
_INKS = np.array([[20, 20, 20], [40, 90, 15], [130, 60, 30], [40, 35, 170], [120, 120, 120]])
_LETTERS = list(string.ascii_letters + string.digits * 2 + ":-./,   ")
_STAMP = list(string.digits * 2 + ":-./ ")


def add_grid(pixels: Pixels, rng: np.random.Generator) -> None:
    """Print solid or dashed lines. They only darken, so an insect on a line stays whole."""
    side = len(pixels)
    pitch, rule = round(log_uniform(rng, 36, 240)), round(log_uniform(rng, 1, 7))
    dash = rng.uniform(6, 36) if rng.random() < 0.35 else 4 * side
    steps = (np.arange(side)[:, None] + rng.integers(0, pitch, 2)).T
    lines, inked = steps % pitch < rule, steps % dash < dash * rng.uniform(0.45, 0.8)
    mask = (lines[0][:, None] & inked[1]) | (inked[0][:, None] & lines[1])
    mask = _turned(mask.astype(np.uint8) * 255, rng)
    if rng.random() < 0.2:
        # A tinted panel behind the maker's name.
        panel = np.zeros_like(mask)
        panel[rng.integers(side) :, rng.integers(side) :] = rng.integers(25, 90)
        mask = cv2.max(mask, _turned(panel, rng))
    printed = pixels.copy()
    lay(printed, mask, _ink(rng), rng.uniform(0.4, 1))
    cv2.min(printed, pixels, dst=pixels)


def add_text(pixels: Pixels, rng: np.random.Generator) -> None:
    """Print lines of type or of a time stamp's digits, in ink or in white."""
    side = len(pixels)
    mask: Pixels = np.zeros((side, side), np.uint8)
    size, font = log_uniform(rng, 0.35, 3.5), int(rng.integers(0, 8))
    weight = max(1, round(size * rng.uniform(1, 3)))
    letters = _STAMP if rng.random() < 0.3 else _LETTERS
    x, y = rng.integers((-side // 2, side // 8), (side // 2, side)).tolist()
    for line in range(rng.choice([1, 1, 2, 6])):
        text = "".join(rng.choice(letters, rng.integers(3, 24)))
        start = x, y + round(line * size * 40)
        cv2.putText(mask, text, start, font, size, (255,), weight, cv2.LINE_AA)
    if size > 1 and rng.random() < 0.4:
        mask = cv2.dilate(mask, np.ones(rng.integers(1, int(2 + 3 * size), 2), np.uint8))
    mask = _turned(mask, rng)
    if rng.random() < 0.45:
        if rng.random() < 0.25:
            lay(pixels, cv2.dilate(mask, np.ones((3, 3), np.uint8)), _INKS[0])
        lay(pixels, mask, rng.uniform(225, 255) - rng.uniform(0, 15, 3), rng.uniform(0.6, 1))
    else:
        lay(pixels, mask, _ink(rng), rng.uniform(0.4, 1))


def add_handwriting(pixels: Pixels, rng: np.random.Generator) -> None:
    """Write with a marker pen."""
    side = len(pixels)
    mask: Pixels = np.zeros((side, side), np.uint8)
    width = log_uniform(rng, 4, 30) if rng.random() < 0.3 else rng.uniform(10, 32)
    for _ in range(rng.integers(1, 5)):
        _write_glyph(mask, width, rng)
    # Evenly flat ink would be told from an insect by that alone.
    cells = max(2, side // int(rng.integers(4, 24)))
    flow: Floats = rng.uniform(0.75, 1) + rng.normal(0, rng.uniform(0, 0.13), (cells, cells))
    flow = cv2.resize(flow.astype(np.float32), (side, side), interpolation=cv2.INTER_CUBIC)
    ink = rng.uniform(0, 25) + rng.uniform(0, 10, 3)
    if rng.random() < 0.3:
        ink[rng.integers(3)] += rng.uniform(40, 130)
    lay(pixels, (_turned(mask, rng) * flow.clip(0, 1)).astype(np.uint8), ink)


def _ink(rng: np.random.Generator) -> Floats:
    return (rng.choice(_INKS) + rng.normal(0, 14, 3)).clip(0, 255)


def _turned(mask: Pixels, rng: np.random.Generator) -> Pixels:
    side = len(mask)
    degrees = rng.uniform(0, 360) if rng.random() < 0.6 else 90 * int(rng.integers(4))
    turn = cv2.getRotationMatrix2D((side / 2, side / 2), degrees, 1)
    turned = cv2.warpAffine(mask, turn, (side, side), borderMode=cv2.BORDER_REFLECT)
    return cv2.GaussianBlur(turned, (0, 0), log_uniform(rng, 0.4, 1.6))


def _write_glyph(mask: Pixels, width: float, rng: np.random.Generator) -> None:
    """A marker pen's dot, or a few strokes that make something like a letter."""
    is_dot = width > 10 and rng.random() < 0.35
    size = width * (rng.uniform(0.5, 1.8) if is_dot else rng.uniform(3, 9))
    origin, along = rng.uniform(0, len(mask), 2), np.linspace(0, 1, 16)[:, None]
    for _ in range(rng.integers(1, 4)):
        a, b, c, d = origin + rng.uniform(-0.6, 0.6, (4, 2)) * size
        if rng.random() < 0.25:
            around = np.hstack([np.cos(along * 6.3), np.sin(along * 6.3)])
            points = origin + around * size * rng.uniform(0.2, 0.5, 2)
        else:
            rest = 1 - along
            points = rest**3 * a + 3 * rest * along * (rest * b + along * c) + along**3 * d
        pressure = width * np.interp(along[:, 0], [0, 0.5, 1], rng.uniform(0.6, 1.15, 3))
        ends = np.round(points).astype(int).tolist()
        for start, end, pen in zip(ends, ends[1:], pressure, strict=False):
            cv2.line(mask, start, end, (255,), max(1, round(pen)), cv2.LINE_AA)
