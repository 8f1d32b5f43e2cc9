"""Random views of a ready-made crop."""

from collections.abc import Callable

import cv2
import numpy as np

from trapline.arrays import Floats, Pixels
from trapline.vision.vote import ROUND_VIEWS, view

_ODDS = 0.1


def simple_view(crop: Pixels, rng: np.random.Generator) -> Pixels:
    """A random window and a mirror, as most published baselines have."""
    return _window(crop, rng, degrees=0)


def turned_view(crop: Pixels, rng: np.random.Generator) -> Pixels:
    """Half are turned freely, since the trap's vote turns them too."""
    degrees = rng.normal(0, 30) if rng.random() < 0.5 else rng.uniform(0, 360)
    gains = np.exp(rng.normal(0, 0.15) + rng.normal(0, 0.03, 3))
    return cv2.transform(_window(crop, rng, degrees), np.diag(gains))


def _window(crop: Pixels, rng: np.random.Generator, degrees: float) -> Pixels:
    side, zoom = len(crop), rng.uniform(0.35, 1.1) ** -0.5
    matrix: Floats = cv2.getRotationMatrix2D((side / 2, side / 2), degrees, zoom)
    matrix[:, 2] += rng.uniform(-1, 1, 2) * side * (abs(zoom - 1) / 2 + 0.03)
    mirrored = cv2.flip(crop, 1) if rng.random() < 0.5 else crop
    return cv2.warpAffine(mirrored, matrix, (side, side), None, cv2.INTER_CUBIC, cv2.BORDER_REFLECT)


def paper_view(crop: Pixels, other: Pixels, rng: np.random.Generator) -> Pixels:
    """The crop paper's table. CutMix takes its patch from the other crop."""
    side = len(crop)

    def window() -> tuple[slice, slice]:
        size = round(side * np.sqrt(rng.uniform(0.02, 0.33)))
        top, left = rng.integers(0, side - size, 2)
        return slice(top, top + size), slice(left, left + size)

    def cover(pixels: Pixels, source: Pixels) -> Pixels:
        pixels, where = pixels.copy(), window()
        pixels[where] = source[where]
        return pixels

    def bend(pixels: Pixels) -> Pixels:
        shift = cv2.resize(rng.normal(0, 0.04 * side, (3, 3, 2)), (side, side), None, 0, 0, 2)
        grid = (np.dstack(np.meshgrid(range(side), range(side))) + shift).astype(np.float32)
        return cv2.remap(pixels, grid[..., 0], grid[..., 1], 1, borderMode=cv2.BORDER_REPLICATE)

    def zoom(pixels: Pixels) -> Pixels:
        top, left = rng.integers(0, side // 4, 2)
        return cv2.resize(pixels[top:, left:][: side * 3 // 4, : side * 3 // 4], (side, side))

    changes: list[Callable[[Pixels], Pixels]] = [
        lambda p: cv2.transform(p, np.diag(rng.uniform(0.9, 1.1) * rng.uniform(0.9, 1.1, 3))),
        lambda p: p[..., rng.permutation(3)],
        lambda p: (p + rng.normal(0, 10, p.shape)).clip(0, 255).astype(np.uint8),
        lambda p: cv2.medianBlur(p, 3),
        lambda p: cv2.addWeighted(p, 1.5, cv2.GaussianBlur(p, (3, 3), 0), -0.5, 0),
        bend,
        zoom,
        lambda p: cover(p, np.zeros_like(p)),
        lambda p: cover(p, other),
    ]
    pixels = view(crop, int(rng.integers(ROUND_VIEWS)), rng)
    for change in changes:
        if rng.random() < _ODDS:
            pixels = change(np.ascontiguousarray(pixels))
    return pixels
