"""Simulated places for a card to lie or hang in, and what a lens in fog makes of a photo."""

import cv2
import numpy as np

WOOD, BENCH, WHITE_TABLE = (85, 135, 185), (35, 38, 40), (222, 224, 226)
_WORDS = "the quick brown fox jumps over a lazy dog while seven zebras graze quietly nearby"


def table(size, colour=WOOD, seed=0):
    """Return a table top under uneven light."""
    light = np.random.default_rng(seed).uniform(0.93, 1, (3, 4, 1)) * colour
    return cv2.resize(light.astype(np.uint8), size, interpolation=cv2.INTER_CUBIC)


def plants(size, seed=0):
    """Return leaves in sun and shade, from yellowish to dark green."""
    rng, pixels = np.random.default_rng(seed), table(size, (20, 45, 25))
    for _ in range(350):
        green = rng.uniform(50, 200) * np.array([rng.uniform(0.15, 0.5), 1, rng.uniform(0.35, 0.8)])
        middle = (rng.random(2) * size).astype(int).tolist()
        radii = (rng.uniform(0.4, 1) * np.array([0.07, 0.03]) * max(size)).astype(int).tolist()
        cv2.ellipse(pixels, middle, radii, rng.uniform(0, 180), 0, 360, green.tolist(), -1)
    return pixels


def lay(card, place, width=0.5, degrees=0.0, tilt=0.0, middle=(0.5, 0.5)):
    """Return the place with the card on it, and the map from the card's pixels to the photo's.

    `width` and `middle` are shares of the photo. One end is longer than the other by `tilt`.
    """
    size, own = place.shape[1::-1], np.array(card.shape[1::-1])
    zoom = width * size[0] / own[0]
    if zoom < 1:
        card = cv2.resize(card, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
    unit = np.array([[0, 0], [1, 0], [1, 1], [0, 1]])
    x, y = ((unit - 0.5) * own * zoom).T
    turned = (x + 1j * y * (1 + np.sign(x) * tilt / 2)) * np.exp(1j * np.radians(degrees))
    corners = np.column_stack([turned.real, turned.imag]) + np.multiply(middle, size)
    onto, shrunk = (
        cv2.getPerspectiveTransform(np.float32(unit * sides), np.float32(corners))
        for sides in (own, card.shape[1::-1])
    )
    photo = place.copy()
    cv2.warpPerspective(card, shrunk, size, photo, cv2.INTER_CUBIC, cv2.BORDER_TRANSPARENT)
    return photo, onto


def page(size, paper=(235, 238, 240), ink=(25, 25, 25), letter_px=22, seed=0):
    rng, pixels = np.random.default_rng(seed), table(size, paper)
    for y in range(3 * letter_px, size[1] - letter_px, round(1.8 * letter_px)):
        line = " ".join(rng.choice(_WORDS.split(), 40))
        cv2.putText(pixels, line, (40, y), cv2.FONT_HERSHEY_SIMPLEX, letter_px / 24, ink, 2)
    return pixels


def fogged(pixels, clear=0.1, veil=None, seed=0):
    """Return a photo through a misted lens, which lets the share `clear` through, still sharp.

    The rest is scattered into a veil, which by default has the scene's colour, paled by a lamp.
    """
    if veil is None:
        veil = 0.6 * np.array(cv2.mean(pixels)[:3]) + 0.4 * 245
    misted = cv2.transform(
        pixels, np.column_stack([clear * np.eye(3), (1 - clear) * np.array(veil)])
    )
    return cv2.subtract(misted, np.random.default_rng(seed).integers(0, 4, pixels.shape, np.uint8))


def grey(pixels):
    return cv2.cvtColor(cv2.cvtColor(pixels, cv2.COLOR_BGR2GRAY), cv2.COLOR_GRAY2BGR)
