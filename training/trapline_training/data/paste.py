"""Move an insect onto another card, so that the card gives nothing away."""

from dataclasses import replace
from typing import Literal

import cv2
import numpy as np

from trapline.arrays import Floats, Pixels
from trapline.vision.boxes import bounds, centres, lengths
from trapline.vision.scale import resize
from trapline_training.data.cutout import Cutout

# opaque: the insect keeps its colours. translucent: the new card shows through it, as much as
# the old one did. halo: it brings a rim of its old card along.
Blend = Literal["opaque", "translucent", "halo"]
BLENDS: tuple[Blend, ...] = ("opaque", "translucent", "halo")


def placement(
    source: Floats, target: Floats, scale: float, angle: float = 0, mirror: bool = False
) -> Floats:
    """The affine map that scales and turns about `source`, and moves it to `target`."""
    cos, sin = scale * np.cos(angle), scale * np.sin(angle)
    linear = np.array([[cos, -sin], [sin, cos]]) * (-1 if mirror else 1, 1)
    return np.column_stack([linear, target - linear @ source])


def random_placement(
    source: Floats, target: Floats, scale: float, rng: np.random.Generator
) -> Floats:
    return placement(source, target, scale, rng.uniform(0, 2 * np.pi), rng.random() < 0.5)


def moved(points: Floats, matrix: Floats) -> Floats:
    return points @ matrix[:, :2].T + matrix[:, 2]


def warp(pixels: Pixels, matrix: Floats, size: tuple[int, int], fill: Floats) -> Pixels:
    """Apply a map given in box coordinates, where a pixel's centre is at +0.5."""
    scale = np.hypot(*matrix[:, 0])
    if scale < 0.6:
        height, width = pixels.shape[:2]
        small = np.maximum(2, np.round(np.array([width, height]) * scale * 1.25).astype(int))
        pixels = resize(pixels, int(small[0]), int(small[1]))
        matrix = matrix * (width / small[0], height / small[1], 1)
    shifted = np.column_stack([matrix[:, :2], moved(np.array([0.5, 0.5]), matrix) - 0.5])
    return cv2.warpAffine(pixels, shifted, size, borderValue=np.ravel(fill).tolist())


def middle_of(cutout: Cutout) -> Floats:
    return centres(bounds(cutout.outline))


def paste(card: Pixels, cutout: Cutout, matrix: Floats, blend: Blend) -> None:
    """Blend a cutout that has an alpha into the card, in place."""
    assert cutout.alpha is not None
    box = bounds(moved(cutout.outline, matrix))
    rim = 3 + 0.15 * float(lengths(box))
    left, top = np.maximum(0, box[:2] - rim).astype(int)
    under = card[top : max(0, int(box[3] + rim)), left : max(0, int(box[2] + rim))]
    if min(under.shape[:2]) < 2:
        return
    matrix = matrix - np.array([[0, 0, left], [0, 0, top]])
    size = (under.shape[1], under.shape[0])
    insect = warp(cutout.pixels, matrix, size, cutout.card_colour).astype(np.float32)
    alpha = warp(cutout.alpha, matrix, size, np.zeros(1)).astype(np.float32) / 255
    old, new = cutout.card_colour, np.array(cv2.mean(under)[:3], np.float32)
    if blend == "opaque":
        # Lit as the new card is, roughly.
        insect *= np.clip(new.max() / max(old.max(), 1), 0.4, 1.6) ** 0.6
    else:
        spread = cv2.GaussianBlur(alpha, (0, 0), rim / 3)
        alpha = np.maximum(alpha, np.clip(spread * 6 - 0.3, 0, 1))
    if blend == "translucent":
        darker = np.minimum(insect - old, 0) / (old + 25)
        lighter = np.maximum(insect - old, 0) / (280 - old)
        # Where the old card had none of a colour, the insect's shade comes from the others.
        shade = darker @ (old / max(old.sum(), 1))
        darker += shade[..., None] * (1 - old / max(old.max(), 1))
        insect = under + darker * (new + 25) + lighter * (280 - new)
    under[:] = (under + (insect - under) * alpha[..., None]).clip(0, 255)


def drop_shadow(card: Pixels, cutout: Cutout, matrix: Floats, rng: np.random.Generator) -> None:
    """Darken the card beside where a cutout is about to go, as a low sun does."""
    assert cutout.alpha is not None
    soft = cv2.blur(cutout.alpha, (7, 7)) * rng.uniform(0.15, 0.45)
    black = replace(cutout, pixels=np.zeros_like(cutout.pixels), alpha=soft.astype(np.uint8))
    offset = rng.normal(0, 0.35, 2) * np.ptp(moved(cutout.outline, matrix), axis=0).mean()
    paste(card, black, np.column_stack([matrix[:, :2], matrix[:, 2] + offset]), "opaque")
