"""Make pictures of cards of every colour, from real yellow ones and their insects."""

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

from trapline.simulator import weather
from trapline.simulator.drawing import KINDS, draw_insect, stick
from trapline_training.data.augment import lay, log_uniform
from trapline_training.data.printing import add_grid, add_handwriting

_WEATHER = {weather.shadow: 0.15, weather.glare: 0.1, weather.dew: 0.1, weather.hand: 0.04}


def draw_card(faces, insects, rng):
    """`faces` are real cards. `insects` are patches that say how much light each lets through."""
    is_white = rng.random() < 0.6
    colour, kind = colour_near(WHITES if is_white else PAINTS, rng), rng.random()
    if kind < 0.4:
        pixels = piece_of(faces[rng.integers(len(faces))], 0.15, rng)
        if kind < 0.2:
            pixels = cv2.multiply(shade_of(pixels, rng), ground(colour, rng), scale=1 / 200)
            _print(pixels, rng)
    else:
        pixels = ground(colour, rng)
        has_grid = _print(pixels, rng)
        number = round(log_uniform(rng, 0.3, 800))
        # White paper with nothing but words on it is a page.
        if (has_grid or number > 3 or not is_white) and rng.random() < 0.3:
            words = lettering(round(log_uniform(rng, 10, 70)), rng.integers(1, 4), rng)
            lay(pixels, words, any_colour(rng) / 2, rng.uniform(0.1, 0.5 if is_white else 1))
        _add_insects(pixels, insects, number, rng)
        if rng.random() < 0.4:
            # Glue is wrinkled, and shines.
            lay(pixels, grain(rng), np.full(3, 255), rng.uniform(0, 0.25))
    if not is_white and rng.random() < 0.35:
        add_handwriting(pixels, rng)
    if rng.random() < (0.25 if is_white else 0.1):
        # A lure, a tag or a leaf.
        add_shape(pixels, any_colour(rng), log_uniform(rng, 30, 300), rng)
    if rng.random() < 0.25:
        pixels = _with_surroundings(pixels, rng)
    for effect, odds in _WEATHER.items():
        pixels = effect(pixels, rng) if rng.random() < odds else pixels
    if rng.random() < 0.1:
        veil = 0.6 * np.array(cv2.mean(pixels)[:3]) + rng.uniform(0, 100)
        lay(pixels, np.full((SIDE, SIDE), 255, np.uint8), veil, rng.uniform(0.3, 1))
    return pixels


def draw_fresh_card(frames, insects, rng):
    """Return a trap camera's whole frame, often with its catch wiped off, as on the first day."""
    pixels = piece_of(frames[rng.integers(len(frames))], 0.8, rng)
    if rng.random() < 0.6:
        pixels = cv2.resize(cv2.medianBlur(cv2.resize(pixels, (64, 64)), 9), (SIDE, SIDE))
        _add_insects(pixels, insects, rng.integers(4), rng)
        if rng.random() < 0.3:
            add_handwriting(pixels, rng)
    return cv2.transform(pixels, np.diag(rng.uniform(0.7, 1.1) * rng.normal(1, 0.08, 3)))


def draw_crowded_card(rng):
    """Return a card with up to 20,000 insects, scattered or pinned in rows."""
    is_white, cells, cell_px = rng.random() < 0.15, 14, 20
    tile = np.full((cells * cell_px,) * 2 + (3,), colour_near(WHITES if is_white else PAINTS, rng))
    kinds = ["fly"] if is_white else rng.choice([*KINDS, "whitefly", "fly"], rng.integers(1, 3))
    length = cell_px * rng.uniform(0.25, 0.9)
    sprites = [draw_insect(kind, length / KINDS[kind][1], rng) for kind in list(kinds) * 3]
    spots = np.mgrid[:cells, :cells].reshape(2, -1).T + 0.5
    spots = (spots + rng.choice([0, 0.1, 5]) * rng.normal(size=spots.shape)) % cells * cell_px
    for spot in spots:
        sprite = sprites[rng.integers(len(sprites))]
        stick(tile, sprite, *(spot - len(sprite) / 2).astype(int))
    # White liners catch larger insects, and with more specks one would look like plaster.
    across = np.sqrt(log_uniform(rng, 300, 1000 if is_white else 20_000)) * rng.uniform(0.7, 1.2, 2)
    size = (2 * SIDE * cells / across).astype(int).tolist()
    tile = cv2.resize(tile.astype(np.uint8), size, interpolation=cv2.INTER_AREA)
    card = np.pad(
        tile, [(0, max(0, 2 * SIDE - side)) for side in tile.shape[:2]] + [(0, 0)], "wrap"
    )
    return piece_of(card[: 2 * SIDE, : 2 * SIDE], 0.9, rng)


def shade_of(pixels, rng):
    """Return a yellow card as it would be on a grey ground of level 200, with brownish marks."""
    level = cv2.transform(pixels, np.array([[0, 0.5, 0.5]]))
    shares = np.arange(256)[:, None] / max(1, np.median(level[::4, ::4]))
    table = 200 * shares ** (1 + rng.uniform(0, 1) * (shares < 1) * np.array([0.6, 0.1, -0.2]))
    return cv2.applyColorMap(level, table.clip(0, 255).astype(np.uint8)[:, None])


def _print(pixels, rng):
    """Print a grid on most cards, and say whether this one has got it."""
    if has_grid := rng.random() < 0.6:
        add_grid(pixels, rng)
    return has_grid


def _add_insects(pixels, insects, number, rng):
    """The fewer they are, the nearer the camera may be."""
    longest = 1.1 * SIDE / np.sqrt(number + 1)
    length = log_uniform(rng, 7 if rng.random() < 0.7 else longest / 2, longest)
    is_drawn = rng.random() < 0.2
    sprites = [draw_insect(kind, length / 8, rng) for kind in KINDS] if is_drawn else []
    for _ in range(number):
        left, top = rng.integers(0, SIDE - length, 2)
        if is_drawn:
            stick(pixels, np.rot90(sprites[rng.integers(len(sprites))], top), left, top)
            continue
        side = max(3, round(length * rng.uniform(0.5, 1.3)))
        patch = cv2.resize(insects[rng.integers(len(insects))], (side, side), None, 0, 0, 3)
        under = pixels[top : top + side, left : left + side]
        under[:] = cv2.multiply(under, patch[: len(under), : under.shape[1]], scale=1 / 255)


def _with_surroundings(pixels, rng):
    """Show some of the table or the housing, as an outline that is in doubt does."""
    around = ground(any_colour(rng) if rng.random() < 0.6 else colour_near(WHITES, rng), rng, 0.15)
    for _ in range(rng.integers(4)):
        add_shape(around, any_colour(rng), log_uniform(rng, 40, 400), rng)
    left, top, right, bottom = (rng.random(4) ** 2 * 0.22 * SIDE).astype(int)
    inside = np.zeros((SIDE, SIDE), np.uint8)
    inside[top : SIDE - bottom, left : SIDE - right] = 255
    return cv2.copyTo(pixels, turned(inside, rng, cv2.BORDER_REPLICATE), around)
