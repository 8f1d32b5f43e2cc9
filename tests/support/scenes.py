"""Small simulated cards that a test arranges insect by insect."""

import itertools
from dataclasses import replace
from functools import lru_cache

import cv2
import numpy as np

from trapline.simulator.card import Piece, SimulatedCard, draw_card
from trapline.simulator.drawing import draw_insect

SIZE = (896, 608)
_BARE = draw_card({}, size=SIZE).bare
_exposures, _GRAINS = itertools.count(), 1_000_003


def insect(kind, x, y, seed=0):
    sprite = draw_insect(kind, 13, np.random.default_rng([seed, round(x), round(y)]))
    return Piece(kind, x, y, len(sprite) / 2, sprite)


def scatter(number, seed=0, kinds=("whitefly", "nesidiocoris", "whitefly", "fly")):
    rng, spots = np.random.default_rng(seed), []
    while len(spots) < number:
        spot = rng.uniform(70, np.subtract(SIZE, 70))
        if all(np.linalg.norm(spot - other) > 85 for other in spots):
            spots.append(spot)
    return [insect(kind, *spot, seed) for kind, spot in zip(itertools.cycle(kinds), spots)]


def faded(piece, strength):
    return replace(piece, sprite=(piece.sprite * strength).astype(np.uint8))


def photo(insects, effect=None, seed=0):
    """No two are the same to the last bit, as with a real camera."""
    pixels = SimulatedCard(_BARE, list(insects)).pixels
    if effect:
        pixels = effect(pixels, np.random.default_rng(seed))
    return exposed(pixels)


def exposed(pixels):
    start = 977 * next(_exposures) % _GRAINS
    grain = _grain(pixels.size)[start:][: pixels.size].reshape(pixels.shape)
    return cv2.subtract(np.ascontiguousarray(pixels), grain)


@lru_cache(maxsize=4)
def _grain(size):
    return np.random.default_rng(0).integers(0, 3, size + _GRAINS, np.uint8)


def moved(pixels, x=0, y=0, degrees=0, zoom=1):
    height, width = pixels.shape[:2]
    matrix = cv2.getRotationMatrix2D((width / 2, height / 2), degrees, zoom)
    matrix[:, 2] += (x, y)
    return cv2.warpAffine(pixels, matrix, (width, height), borderMode=cv2.BORDER_REPLICATE)
