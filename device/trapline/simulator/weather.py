"""What light, water, hands and a failing camera do to a frame. Each returns a new array."""

from collections.abc import Callable

import cv2
import numpy as np

from trapline.arrays import Floats, Pixels

Effect = Callable[[Pixels, np.random.Generator], Pixels]
# Shapes are drawn this wide, and stretched over the frame.
_SKETCH_PX = 480


def sun(pixels: Pixels, rng: np.random.Generator) -> Pixels:
    """Another exposure and white balance, short of burning the card out."""
    gains = rng.uniform(0.55, 1.15) * np.exp(rng.normal(0, 0.05, 3))
    return cv2.transform(pixels, np.diag(np.minimum(gains, 1.12)))


def shadow(pixels: Pixels, rng: np.random.Generator) -> Pixels:
    """The shadow of a beam, or of stems, with edges from hard to soft."""
    sketch, slant = _sketch(pixels), rng.uniform(0, np.pi)
    stems = rng.random() < 0.4
    for _ in range(6 if stems else 1):
        reach = _SKETCH_PX * np.exp(1j * (slant + rng.normal(0, 0.2)))
        middle, along = _spot(sketch, rng), np.array([reach.real, reach.imag])
        width = rng.integers(4, 25) if stems else rng.integers(60, 220)
        cv2.line(sketch, _point(middle - along), _point(middle + along), (1,), int(width))
    depth = rng.uniform(0.25, 0.55) * cv2.GaussianBlur(sketch, (0, 0), rng.uniform(0.7, 8))
    return _lay(pixels, depth, (0, 0, 0))


def glare(pixels: Pixels, rng: np.random.Generator) -> Pixels:
    sketch = _sketch(pixels)
    radii = _point(rng.uniform(20, 70, 2))
    cv2.ellipse(sketch, _point(_spot(sketch, rng)), radii, rng.uniform(0, 180), 0, 360, (1,), -1)
    bloom = np.minimum(1, rng.uniform(0.7, 1.3) * cv2.GaussianBlur(sketch, (0, 0), 12))
    return _lay(pixels, bloom, (255, 255, 255))


def dew(pixels: Pixels, rng: np.random.Generator) -> Pixels:
    pixels = pixels.copy()
    add_beads(pixels, rng.uniform(0.003, 0.012, 25) * max(pixels.shape), rng)
    return pixels


def add_beads(pixels: Pixels, radii_px: Floats, rng: np.random.Generator) -> None:
    """Scatter water beads in place: paler than the card, with a dark rim and a glint."""
    pale, rim, shine = rng.uniform(0, 0.3), rng.uniform(0, 0.3), rng.uniform(0, 1.5)
    lamp, glint = rng.uniform(-0.4, 0.4, 2), rng.uniform(0.1, 0.25)
    for radius in np.clip(radii_px, 3, min(pixels.shape[:2]) / 3).astype(int):
        left, top = rng.integers(0, np.subtract(pixels.shape[1::-1], 2 * radius))
        under = pixels[top : top + 2 * radius, left : left + 2 * radius]
        y, x = ((np.mgrid[: 2 * radius, : 2 * radius] + 0.5) / radius - 1)[..., None]
        out = np.hypot(x * rng.uniform(1, 1.15), y * rng.uniform(1, 1.15))
        light = pale * np.clip((0.85 - out) * radius, 0, 1)
        light += shine * np.exp(-((np.hypot(x - lamp[0], y - lamp[1]) / glint) ** 2))
        shade = 1 - rim * np.exp(-(((out - 0.83) / 0.1) ** 2))
        under[:] = (under + (255 - under) * np.minimum(light, 1)) * shade


def midge(pixels: Pixels, rng: np.random.Generator) -> Pixels:
    """Something small that flies past, out of focus."""
    sketch = _sketch(pixels)
    cv2.ellipse(sketch, _point(_spot(sketch, rng)), (3, 1), rng.uniform(0, 180), 0, 360, (0.6,), -1)
    return _lay(pixels, cv2.GaussianBlur(sketch, (0, 0), 1), (20, 30, 30))


def hand(pixels: Pixels, rng: np.random.Generator) -> Pixels:
    sketch = _sketch(pixels)
    wrist = np.array([rng.uniform(0.1, 0.9) * sketch.shape[1], sketch.shape[0]])
    cv2.circle(sketch, _point(wrist), 65, (1,), -1)
    for heading in rng.uniform(-2, -1.1) + np.array([-0.8, -0.3, 0, 0.25, 0.5]):
        tip = wrist + rng.uniform(110, 170) * np.array([np.cos(heading), np.sin(heading)])
        cv2.line(sketch, _point(wrist), _point(tip), (1,), 24)
    skin = np.array([135, 160, 215]) * rng.uniform(0.35, 1.05)
    return _lay(pixels, cv2.GaussianBlur(sketch, (0, 0), 1), tuple(skin))


def dark(pixels: Pixels, rng: np.random.Generator) -> Pixels:
    return cv2.convertScaleAbs(pixels, alpha=rng.uniform(0.01, 0.15))


def overexposed(pixels: Pixels, rng: np.random.Generator) -> Pixels:
    return cv2.convertScaleAbs(pixels, alpha=rng.uniform(3.5, 5), beta=60)


def blurred(pixels: Pixels, rng: np.random.Generator) -> Pixels:
    side = round(rng.uniform(0.006, 0.015) * max(pixels.shape))
    return cv2.blur(cv2.blur(pixels, (side, side)), (side, side))


def fog(pixels: Pixels, rng: np.random.Generator) -> Pixels:
    """A fogged lens, through which only the largest insects still show, as faint stains."""
    return _veiled(pixels, rng.uniform(0.02, 0.08), rng)


def mist(pixels: Pixels, rng: np.random.Generator) -> Pixels:
    return _veiled(pixels, rng.uniform(0.55, 0.85), rng)


def _veiled(pixels: Pixels, clear: float, rng: np.random.Generator) -> Pixels:
    """Droplets let a share of the light through. They scatter the rest, with that of the sky."""
    scattered = cv2.GaussianBlur(cv2.resize(pixels, (48, 36)), (0, 0), 5)
    sky = rng.uniform(0.1, 0.4) * rng.uniform(0.6, 1.4, (3, 4, 1)).astype(np.float32)
    veil = scattered + (250 - scattered.astype(float)) * cv2.resize(sky, (48, 36))[..., None]
    veil = cv2.resize(veil.astype(np.uint8), pixels.shape[1::-1])
    return cv2.addWeighted(pixels, clear, veil, 1 - clear, 0)


def blocked(pixels: Pixels, rng: np.random.Generator) -> Pixels:
    """A sleeve or a leaf over most of the lens."""
    sketch = _sketch(pixels)
    sketch[:, : round(rng.uniform(0.65, 1.2) * sketch.shape[1])] = 1
    colour = [(120, 120, 125), (90, 105, 150), (45, 105, 30)][rng.integers(3)]
    return _lay(pixels, cv2.GaussianBlur(sketch, (0, 0), 6), colour)


def _sketch(pixels: Pixels) -> Floats:
    height, width = (round(side * _SKETCH_PX / max(pixels.shape)) for side in pixels.shape[:2])
    return np.zeros((height, width), np.float32)


def _spot(sketch: Floats, rng: np.random.Generator) -> Floats:
    return rng.uniform(0.1, 0.9, 2) * sketch.shape[::-1]


def _point(xy: Floats) -> tuple[int, int]:
    return round(xy[0]), round(xy[1])


def _lay(pixels: Pixels, cover: Floats, colour: tuple[float, ...]) -> Pixels:
    """Blend a colour over the frame, as much as a sketch says."""
    kept, added = (
        cv2.resize(part.round().astype(np.uint8), pixels.shape[1::-1])
        for part in ((1 - cover[..., None]) * np.full(3, 255), cover[..., None] * colour)
    )
    return cv2.add(cv2.multiply(pixels, kept, scale=1 / 255), added)
