"""What cameras, light and people do to a card, without changing what is on it."""

import math

import cv2
import numpy as np

from trapline.arrays import Boxes, Floats, Pixels
from trapline.vision.boxes import centres, lengths

_LUMA = np.array([0.114, 0.587, 0.299])
# Yellow, blue and white cards, in BGR. Pale insects are hardest to see on white.
_CARD_COLOURS = np.array([[10, 215, 240], [200, 120, 30], [232, 235, 235]], np.float32)
_CARD_ODDS = (0.2, 0.25, 0.55)
_MIN_TINT = 50
_LEVELS = np.arange(256) / 255


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def card_colour(rng: np.random.Generator) -> Floats:
    colour = rng.choice(_CARD_COLOURS, p=_CARD_ODDS) * rng.uniform(0.7, 1)
    return (colour + rng.normal(0, rng.uniform(0, 14), 3)).clip(0, 255)


def lay(pixels: Pixels, mask: Pixels, colour: Floats, opacity: float = 1.0) -> None:
    """Blend a colour into the pixels as much as a mask of bytes says, in place."""
    cover = mask * np.float32(opacity / 255)
    paint = np.tile(np.rint(colour).clip(0, 255).astype(np.uint8), (*mask.shape, 1))
    pixels[:] = cv2.blendLinear(paint, pixels, cover, 1 - cover)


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
    blur = log_uniform(rng, 1.9, 4 if rng.random() < 0.6 else 7)
    for middle in rng.integers(0, len(pixels), (rng.integers(2, 10), 2)).tolist():
        axes = np.round(blur * rng.uniform((1, 0.7), (4.5, 2.2))).astype(int).tolist()
        cv2.ellipse(shade, middle, axes, rng.uniform(0, 180), 0, 360, (rng.uniform(0.3, 0.8),), -1)
    pixels[:] = pixels * (1 - cv2.GaussianBlur(shade, (0, 0), blur))[..., None]


def recolour_card(pixels: Pixels, rng: np.random.Generator, to_white: bool = False) -> Pixels:
    """Put another card under the scene. It shows through pale and thin insects, more or less."""
    card = np.median(pixels[::8, ::8], axis=(0, 1))
    tint, new = card - card.mean(), card_colour(rng)
    if to_white:
        new = _CARD_COLOURS[-1] * card.max() / 255 + rng.normal(0, 3, 3)
    if (rng.random() < 0.6 or to_white) and tint @ tint > _MIN_TINT**2:
        # Whatever has the card's tint lets that much of it through.
        if rng.random() < 0.5:
            through = cv2.transform(pixels, 200 * tint[None] / (tint @ tint))
        else:
            # The colour that the card lacks, against the weaker of the two that it has.
            lacking, middle, strongest = np.argsort(card)
            planes = cv2.split(pixels)
            excess = cv2.subtract(cv2.min(planes[middle], planes[strongest]), planes[lacking])
            through = cv2.convertScaleAbs(excess, alpha=200 / max(card[middle] - card[lacking], 1))
        mixing = np.column_stack([np.eye(3), (new - card) / 200])
        return cv2.transform(cv2.merge([pixels, through]), mixing)
    scene = pixels.astype(np.float32)
    shade = cv2.transform(scene, np.append(_LUMA, 5)[None] / (card @ _LUMA + 5))
    # At 1, all of the card's hue is the card in shadow. At 0, only its very colour is the card.
    evened = cv2.divide(scene, cv2.merge([cv2.pow(shade, rng.uniform(0, 1))] * 3))
    away = cv2.transform(evened, np.column_stack([np.eye(3), -card]))
    distance = cv2.sqrt(cv2.transform(away * away, np.ones((1, 3))))
    share = (rng.uniform(1.1, 2) - distance / log_uniform(rng, 25, 200)).clip(0, 1)
    other = cv2.convertScaleAbs(cv2.transform(shade, new[:, None]))
    return cv2.blendLinear(other, pixels, share, 1 - share)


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
