"""Separate a labelled insect from the card under it."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from trapline.arrays import Floats, Pixels
from trapline.labels.photos import Mark
from trapline.vision.boxes import bounds, centres, lengths
from trapline.vision.crop import cut_square
from trapline.vision.scale import resize

# A patch is this many times its box, which leaves room to turn and loosen the crop.
CONTEXT = 2.6
MAX_PATCH_PX = 400
# Colour distances from the card: below the first is noise, and the second is surely not card.
_FAINT, _CLEAR = 10.0, 34.0
# White, cream, straw, tan, light green, olive, brown, orange, grey and black, in BGR.
_PIGMENTS = np.array(
    [
        *([235, 238, 240], [170, 225, 235], [80, 195, 215], [100, 160, 190], [70, 195, 160]),
        *([35, 140, 135], [35, 80, 125], [30, 120, 215], [140, 140, 140], [25, 28, 32]),
    ]
)


@dataclass(frozen=True, eq=False)
class Cutout:
    """A square patch around one thing."""

    pixels: Pixels
    # How much of each pixel is the thing, 0 to 255. None where it cannot be told from the card.
    alpha: Pixels | None
    card_colour: Floats
    # In the patch's pixels.
    outline: Floats


def cut_out(photo: Pixels, mark: Mark) -> tuple[Cutout, Floats]:
    """Return the cutout, and its outline in the photo's pixels.

    People draw boxes with very different slack. Without a drawn outline, one is traced from
    the pixels, so that the detector learns one tight kind of box and can part touching insects.
    """
    side = max(16, round(CONTEXT * float(lengths(mark.box))))
    x, y = centres(mark.box).tolist()
    origin = np.round([x - side / 2, y - side / 2])
    scale = min(1.0, MAX_PATCH_PX / side)
    pixels = resize(cut_square(photo, x, y, side), round(side * scale), round(side * scale))
    box = (mark.box.reshape(2, 2) - origin) * scale
    outline = _oval(box) if mark.outline is None else (mark.outline - origin) * scale

    inside = np.zeros(pixels.shape[:2], np.uint8)
    cv2.fillPoly(inside, [np.round(outline).astype(np.int32)], (1,))
    ring = cv2.dilate(inside, np.ones((9, 9), np.uint8)) > inside
    card_colour = np.median(pixels[ring], axis=0).astype(np.float32)
    distance = np.linalg.norm(cv2.GaussianBlur(pixels, (3, 3), 0) - card_colour, axis=2)
    # Elsewhere it lies on the card's edge, a leaf or a neighbour.
    on_clean_card = np.quantile(distance[ring], 0.85) < _CLEAR
    alpha = None
    if on_clean_card:
        if mark.outline is None:
            outline = _trace(distance * inside, outline)
            inside[:] = 0
            cv2.fillPoly(inside, [np.round(outline).astype(np.int32)], (1,))
        within = cv2.GaussianBlur(inside.astype(np.float32), (0, 0), 1.2)
        clear = min(_CLEAR, max(_FAINT + 4, float(np.quantile(distance[inside > 0], 0.8))))
        opacity = np.clip((distance - _FAINT / 2) / (clear - _FAINT / 2), 0, 1)
        alpha = (opacity * within * 255).astype(np.uint8)
    elif mark.outline is None:
        outline = _oval(box, shrink=0.8)
    outline = outline.astype(np.float32)
    return Cutout(pixels, alpha, card_colour, outline), outline / scale + origin


def from_sprite(sprite: Pixels, card_colour: Floats) -> Cutout:
    """Make a cutout of one of the simulator's drawn insects."""
    pad = sprite.shape[0] // 4
    sprite = np.pad(sprite, ((pad, pad), (pad, pad), (0, 0)))
    alpha = np.ascontiguousarray(sprite[..., 3])
    pixels = (sprite[..., :3] + card_colour * (1 - alpha[..., None] / 255)).clip(0, 255)
    outline = _hull(alpha > 150)
    return Cutout(pixels.astype(np.uint8), alpha, card_colour, outline)


def repaint(cutout: Cutout, rng: np.random.Generator, like: Cutout | None = None) -> Cutout:
    """Keep the shape and pattern of a cutout that has an alpha, in random colours or another's."""
    assert cutout.alpha is not None
    shade: Pixels = cv2.cvtColor(cutout.pixels, cv2.COLOR_BGR2GRAY)
    low, high = np.quantile(shade[cutout.alpha >= cutout.alpha.max() / 2], [0.03, 0.97])
    if like is None or like.alpha is None:
        palette = _PIGMENTS[rng.integers(len(_PIGMENTS), size=3)] + rng.normal(0, 15, (3, 3))
    else:
        colours = like.pixels[like.alpha >= like.alpha.max() / 2]
        palette = colours[np.argsort(colours.sum(axis=1))[len(colours) * np.arange(1, 16, 3) // 16]]
    stops = np.linspace(low, high + 1, len(palette))
    table = np.column_stack([np.interp(np.arange(256), stops, channel) for channel in palette.T])
    paint = table.round().clip(0, 255).astype(np.uint8).take(shade, axis=0)
    alpha: Floats = cutout.alpha / np.float32(255)
    return replace(cutout, pixels=cv2.blendLinear(paint, cutout.pixels, alpha, 1 - alpha))


def _oval(box: Floats, shrink: float = 1.0) -> Floats:
    """A rounded shape that touches the four sides of a box."""
    around = np.linspace(0, 2 * np.pi, 24, endpoint=False)
    rim = np.column_stack([np.cos(around), np.sin(around)])
    return box.mean(axis=0) + np.sign(rim) * np.abs(rim) ** 0.7 * (box[1] - box[0]) / 2 * shrink


def _trace(distance: Floats, loose: Floats) -> Floats:
    """Outline the central blob, or keep the loose outline if nothing stands out."""
    if not distance.any():
        return loose
    level = max(_FAINT * 1.5, 0.3 * float(np.quantile(distance[distance > 0], 0.99)))
    kernel = np.ones((5, 5), np.uint8)
    mask = cv2.morphologyEx((distance > level).astype(np.uint8), cv2.MORPH_CLOSE, kernel)
    count, blobs, stats, middles = cv2.connectedComponentsWithStats(mask)
    if count < 2:
        return loose
    box = bounds(loose)
    off_centre = np.linalg.norm((middles[1:] - centres(box)) / (box[2:] - box[:2]), axis=1)
    main = 1 + np.argmax(stats[1:, cv2.CC_STAT_AREA] * np.exp(-((off_centre / 0.2) ** 2)))
    if stats[main, cv2.CC_STAT_AREA] < 0.03 * cv2.contourArea(loose.astype(np.float32)):
        return loose
    # The margin must not outgrow a box that was drawn tight.
    return _hull(blobs == main).clip(box[:2], box[2:])


def _hull(mask: Pixels) -> Floats:
    """The convex hull, with about the margin that people leave when they outline an insect."""
    margin = 2 + round(0.08 * np.sqrt(mask.sum()))
    kernel = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * margin + 1, 2 * margin + 1))
    grown = cv2.dilate(mask.astype(np.uint8), kernel)
    return cv2.convexHull(cv2.findNonZero(grown)).reshape(-1, 2).astype(np.float32) + 0.5
