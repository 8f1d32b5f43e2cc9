"""What cameras, light and people do to a card, without changing what is on it."""

import math
import string

import cv2
import numpy as np

from trapline.arrays import Boxes, Floats, Pixels
from trapline.vision.boxes import centres, lengths

_LUMA = np.array([0.114, 0.587, 0.299])
# Yellow, blue and white cards, in BGR.
_CARD_COLOURS = np.array([[10, 215, 240], [200, 120, 30], [225, 228, 228]], np.float32)
_MIN_TINT = 50
_LEVELS = np.arange(256) / 255


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def card_colour(rng: np.random.Generator) -> Floats:
    return (rng.choice(_CARD_COLOURS) * rng.uniform(0.7, 1) + rng.normal(0, 10, 3)).clip(0, 255)


def plain_card(side: int, rng: np.random.Generator) -> Pixels:
    corners = (card_colour(rng) + rng.normal(0, 4, (2, 2, 1))).clip(0, 255)
    return cv2.resize(corners.astype(np.uint8), (side, side))


def coarse_texture(side: int, rng: np.random.Generator) -> Pixels:
    """Cloth, soil or gravel in front of the lens."""
    cells = np.round(side / np.exp(rng.uniform(np.log(3), np.log(20), 2))).astype(int) + 2
    low, high = rng.uniform(0.1, 0.7), rng.uniform(0.8, 1.1)
    colour = rng.uniform(90, 230) * rng.uniform(rng.uniform(0.5, 1), 1, 3)
    grains = (rng.uniform(low, high, (*cells, 1)) * colour).astype(np.uint8)
    method = cv2.INTER_NEAREST if rng.random() < 0.5 else cv2.INTER_CUBIC
    return cv2.resize(grains, (side, side), interpolation=method)


def add_smudges(pixels: Pixels, rng: np.random.Generator) -> None:
    """Dirt on the lens, or something in flight: dark, and far out of focus. In place."""
    shade: Floats = np.zeros(pixels.shape[:2], np.float32)
    blur = rng.uniform(2, 7)
    for middle in rng.integers(0, len(pixels), (rng.integers(1, 5), 2)).tolist():
        axes = np.round(blur * rng.uniform((1, 0.7), (4.5, 2.2))).astype(int).tolist()
        cv2.ellipse(shade, middle, axes, rng.uniform(0, 180), 0, 360, (rng.uniform(0.3, 0.8),), -1)
    pixels[:] = pixels * (1 - cv2.GaussianBlur(shade, (0, 0), blur))[..., None]


def recolour_card(pixels: Pixels, rng: np.random.Generator) -> Pixels:
    """Put another card under the scene. It shows through pale and thin insects, more or less."""
    card = np.median(pixels[::4, ::4], axis=(0, 1)).astype(np.float32)
    scene, tint = pixels.astype(np.float32), card - card.mean()
    new = card_colour(rng).astype(np.float32)
    if rng.random() < 0.4 and tint @ tint > _MIN_TINT**2:
        # Whatever has the card's tint lets that much of it through.
        change = (scene @ tint / (tint @ tint)).clip(0, 1.2)[..., None] * (new - card)
    else:
        shade = (scene @ _LUMA.astype(np.float32) + 5) / (card @ _LUMA + 5).astype(np.float32)
        # At 1, all of the card's hue is the card in shadow. At 0, only its very colour is the card.
        away = scene / (shade ** rng.uniform(0, 1))[..., None] - card
        distance = np.sqrt(np.einsum("ijk,ijk->ij", away, away))
        share = (rng.uniform(1.1, 2) - distance / log_uniform(rng, 25, 200)).clip(0, 1)
        change = share[..., None] * (shade[..., None] * new - scene)
    return (scene + change).clip(0, 255).astype(np.uint8)


def relight(pixels: Pixels, rng: np.random.Generator, strength: float) -> Pixels:
    """Vary saturation, white balance, exposure, contrast, focus and noise."""
    grey = rng.random() < 0.04
    saturation = 0.0 if grey else np.exp(rng.normal(-0.1, 0.3) * strength)
    mixing = saturation * np.eye(3) + (1 - saturation) * _LUMA
    gains = np.exp((rng.normal(0, 0.1, 1 if grey else 3) + rng.normal(0, 0.22)) * strength)
    mixing = mixing * gains[:, None]
    mean = mixing @ cv2.mean(pixels)[:3]
    # Short of burning out, where a pale insect would vanish but keep its label.
    exposure = min(1.0, 250 / max(np.sort(mean)[1], 1))
    # Haze lowers it; a card lit from behind changes it colour by colour.
    contrast = np.exp((rng.normal(-0.05, 0.28) + rng.normal(0, 0.14, len(gains))) * strength)
    pixels = cv2.transform(
        pixels, exposure * np.column_stack([mixing * contrast[:, None], mean * (1 - contrast)])
    )
    gamma = np.exp(rng.normal(0, 0.18) * strength)
    pixels = cv2.LUT(pixels, np.round(255 * _LEVELS**gamma).astype(np.uint8))
    focus = rng.random()
    if focus < 0.25:
        pixels = cv2.GaussianBlur(pixels, (0, 0), rng.uniform(0.4, 1.3))
    elif focus < 0.4:
        amount = rng.uniform(0.3, 1.5)
        pixels = cv2.addWeighted(
            pixels, 1 + amount, cv2.GaussianBlur(pixels, (0, 0), 1.5), -amount, 0
        )
    if rng.random() < 0.3:
        noise = rng.integers(0, 256, (*pixels.shape[:2], 1 if grey else 3), np.uint8)
        amount = rng.uniform(0.01, 0.07)
        pixels = cv2.addWeighted(
            pixels, 1, np.broadcast_to(noise, pixels.shape), amount, -128 * amount
        )
    if rng.random() < 0.2:
        quality = [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(45, 95))]
        decoded = cv2.imdecode(cv2.imencode(".jpg", pixels, quality)[1], cv2.IMREAD_COLOR)
        assert decoded is not None
        pixels = decoded
    return pixels


def cast_shadow(pixels: Pixels, rng: np.random.Generator) -> Pixels:
    cells = int(rng.integers(2, 6))
    light = rng.integers(rng.integers(90, 220), 256, (cells, cells, 1), np.uint8).repeat(3, axis=2)
    smooth = cv2.resize(light, pixels.shape[1::-1], interpolation=cv2.INTER_CUBIC)
    return cv2.multiply(pixels, smooth, scale=1 / 255)


def add_frame(pixels: Pixels, box: Boxes, rng: np.random.Generator) -> Floats:
    """Lay a holder's dark bar and its shadow beside a box, in place. Return how much it hides.

    Insects gather at a card's edge, where few labelled ones are.
    """
    heading, length = rng.uniform(0, 2 * np.pi), float(lengths(box))
    rows, columns = (np.arange(side, dtype=np.float32) for side in pixels.shape[:2])
    x, y = centres(box).tolist()
    across = (columns - x) * math.cos(heading) + (rows[:, None] - y) * math.sin(heading)
    half_width = length * log_uniform(rng, 0.5, 4)
    outside = np.abs(across - length * rng.uniform(0.12, 0.6) - half_width) - half_width
    shadow = rng.uniform(0, 0.6) * np.exp(-outside.clip(0) / (length * rng.uniform(0.15, 0.7)))
    hidden = (0.5 - outside).clip(0, 1)
    bar = rng.uniform(10, 55) + rng.uniform(0, 12, 3).astype(np.float32)
    pixels[:] = pixels * ((1 - shadow) * (1 - hidden))[..., None] + bar * hidden[..., None]
    return hidden


def clutter(side: int, rng: np.random.Generator) -> tuple[Pixels, Floats]:
    """Return the mask and ink of a printed grid, punched hole, print or handwriting."""
    mask: Pixels = np.zeros((side, side), np.uint8)
    x, y = rng.integers(0, side, 2).tolist()
    kind = rng.random()
    if kind < 0.2:
        pitch, rule = int(rng.integers(50, 220)), int(rng.integers(1, 5))
        for line in range(x % pitch, side, pitch):
            mask[line : line + rule] = mask[:, line : line + rule] = 255
    elif kind < 0.3:
        cv2.circle(mask, (x, y), int(rng.integers(12, 45)), (255,), -1, cv2.LINE_AA)
    elif kind < 0.45:
        text = "".join(rng.choice(list(string.ascii_letters + string.digits * 3 + ":-./"), 6))
        size = log_uniform(rng, 0.6, 4)
        font, weight = int(rng.integers(0, 8)), max(1, round(size * rng.uniform(1, 3)))
        cv2.putText(mask, text, (x - side // 2, y), font, size, (255,), weight, cv2.LINE_AA)
    else:
        width = log_uniform(rng, 4, 30) if rng.random() < 0.3 else rng.uniform(10, 32)
        for _ in range(rng.integers(1, 5)):
            _write_glyph(mask, width, rng)
    turn = cv2.getRotationMatrix2D((side / 2, side / 2), rng.uniform(0, 360), 1)
    mask = cv2.GaussianBlur(cv2.warpAffine(mask, turn, (side, side)), (0, 0), rng.uniform(0.5, 2))
    ink = rng.uniform(0, 25) + rng.uniform(0, 10, 3)
    if rng.random() < 0.3:
        ink[rng.integers(3)] += rng.uniform(40, 130)
    return mask, ink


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


def add_clutter(pixels: Pixels, rng: np.random.Generator) -> None:
    """Write on a square of card, in place."""
    side = len(pixels)
    mask, ink = clutter(side, rng)
    # Evenly flat ink would be told from an insect by that alone.
    cells = max(2, side // int(rng.integers(4, 24)))
    flow: Floats = rng.uniform(0.75, 1) + rng.normal(0, rng.uniform(0, 0.13), (cells, cells))
    flow = cv2.resize(flow.astype(np.float32), (side, side), interpolation=cv2.INTER_CUBIC)
    cover = (mask * flow.clip(0, 1))[..., None] / 255
    pixels[:] = pixels + (ink.astype(np.float32) - pixels) * cover
