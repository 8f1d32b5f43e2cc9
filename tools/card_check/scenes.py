"""Make pictures that show no card: leaves, pages, textures, clutter and skylines."""

import cv2
import numpy as np
from sketching import (
    PAINTS,
    SIDE,
    WHITES,
    add_shape,
    any_colour,
    colour_near,
    grain,
    ground,
    lettering,
    piece_of,
    turned,
)

from trapline_training.data.augment import lay, log_uniform


def draw_scene(leaves, rng):
    kinds = [_leaf, _page, _page, _page, _texture, _clutter, _things, _things, _skyline, _chart]
    return rng.choice(kinds)(leaves, rng)


def _leaf(leaves, rng):
    pixels = piece_of(leaves[rng.integers(len(leaves))], 0.5, rng)
    return pixels[..., rng.permutation(3)].copy() if rng.random() < 0.3 else pixels


def _page(_, rng):
    is_white = rng.random() < 0.6
    pixels = ground(colour_near(WHITES if is_white else PAINTS, rng), rng, 0.12)
    is_light = not is_white and rng.random() < 0.6
    ink = np.full(3, rng.uniform(225, 255)) if is_light else any_colour(rng) / 3
    # A few dark lines on a coloured ground could be a maker's name.
    fewest = 2 if is_white or is_light else 5
    letter_px = round(log_uniform(rng, 6, 90 / np.sqrt(fewest)))
    lines = rng.integers(fewest, 10) if rng.random() < 0.35 else SIDE
    mask = lettering(letter_px, lines, rng)
    if lines == SIDE and letter_px < 16 and rng.random() < 0.5:
        # Small print, of which only the lines show, from edge to edge.
        middle = mask[SIDE // 6 : -SIDE // 6, SIDE // 6 : -SIDE // 6]
        mask = cv2.resize(np.tile(middle, (3, 3)), (SIDE, SIDE), interpolation=cv2.INTER_AREA)
    lay(pixels, mask, ink, rng.uniform(0.6, 1))
    return pixels


def _texture(_, rng):
    """Plaster, cloth, wood or cloud."""
    colour = any_colour(rng)
    pixels = ground(colour, rng)
    other = colour * rng.uniform(0, 0.5) if colour.max() > 120 else colour + 130
    lay(pixels, grain(rng), other)
    return pixels


def _clutter(leaves, rng):
    """Things that overlap, as in a room."""
    pixels = ground(any_colour(rng) if rng.random() < 0.6 else colour_near(WHITES, rng), rng, 0.15)
    textures = [_texture(leaves, rng), _leaf(leaves, rng)]
    for _ in range(round(log_uniform(rng, 5, 40))):
        filling = textures[rng.integers(2)] if rng.random() < 0.25 else any_colour(rng)
        add_shape(pixels, filling, log_uniform(rng, 50, 350), rng)
    return pixels


def _things(leaves, rng):
    """Things on a plain ground that are no insects: a few large ones, or many that are alike."""
    pixels = ground(colour_near(WHITES, rng) if rng.random() < 0.7 else any_colour(rng), rng, 0.1)
    if rng.random() < 0.3:
        colours, size = [any_colour(rng) for _ in range(rng.integers(1, 5))], rng.uniform(22, 60)
        for _ in range(round(log_uniform(rng, 8, 50))):
            add_shape(pixels, rng.choice(colours), size, rng, SIDE // 10)
        return pixels
    for _ in range(rng.integers(3, 8)):
        filling = rng.choice([_leaf, _clutter, _texture], p=[0.6, 0.1, 0.3])(leaves, rng)
        add_shape(pixels, filling, log_uniform(rng, 70, 280), rng, SIDE // 5)
    return pixels


def _skyline(leaves, rng):
    """Sky or a wall, above something else."""
    tones = np.array([[colour_near(WHITES + PAINTS[3:], rng)] for _ in range(2)], np.uint8)
    pixels, below = cv2.resize(tones, (SIDE, SIDE)), rng.choice([_clutter, _leaf])(leaves, rng)
    heights = rng.uniform(0.1, 0.4) + rng.exponential(0.12, rng.integers(5, 40)) - 0.06
    skyline = heights[np.arange(SIDE) * len(heights) // SIDE]
    for _ in range(rng.integers(5)):
        # Masts, poles or the edges of a door.
        left = rng.integers(SIDE)
        skyline[left : left + rng.integers(2, 14)] = rng.uniform(0.5, 1)
    mask = np.arange(SIDE)[:, None] > SIDE * (1 - skyline)
    return cv2.copyTo(below, mask.astype(np.uint8), pixels)


def _chart(_, rng):
    """A form or a puzzle, whose grid holds letters, or a chequered board."""
    pixels, pitch = ground(colour_near(WHITES, rng), rng, 0.12), rng.integers(24, 70)
    rows, columns = np.mgrid[:SIDE, :SIDE]
    if rng.random() < 0.25:
        mask = ((rows // pitch + columns // pitch) % 2 * 255).astype(np.uint8)
    else:
        mask = (np.minimum(rows % pitch, columns % pitch) < rng.integers(1, 4)) * np.uint8(255)
        for x, y in rng.integers(0, SIDE // pitch + 1, ((SIDE // pitch) ** 2 // 2, 2)) * pitch:
            start = int(x + pitch / 4), int(y + 0.8 * pitch)
            cv2.putText(mask, str(rng.integers(10)), start, 0, pitch / 40, 255, 2)
    lay(pixels, turned(mask, rng), any_colour(rng) / 3)
    return pixels
