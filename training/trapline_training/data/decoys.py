"""Draw the things on and around a card that pass for insects. All work in place."""

from collections.abc import Callable

import cv2
import numpy as np

from trapline.arrays import Floats, Pixels
from trapline.simulator.weather import add_beads
from trapline_training.data.augment import add_smudges, lay, log_uniform
from trapline_training.data.printing import add_handwriting, add_text

Decoy = Callable[[Pixels, np.random.Generator], None]
# Black, red, pink, grey and white rubber, and skin, in BGR.
_RUBBERS = np.array([[35, 35, 35], [55, 60, 150], [120, 80, 220], [110, 110, 110], [235] * 3])
_SKIN = np.array([135, 160, 215])


def add_dew(pixels: Pixels, rng: np.random.Generator) -> None:
    """Scatter water beads. Mostly they are fine ones, which are the size of a whitefly."""
    largest, most = (9, 45) if rng.random() < 0.7 else (32, 16)
    radii = np.exp(rng.uniform(np.log(3), np.log(largest), rng.integers(most // 4, most)))
    # Drawn small and enlarged, they are as soft as in a scan of a small photo.
    side = round(len(pixels) / rng.choice([1, 1.3]))
    wet = cv2.resize(pixels, (side, side))
    dry = wet.copy()
    add_beads(wet, radii, rng)
    change = cv2.resize(cv2.subtract(wet, dry, dtype=cv2.CV_16S), pixels.shape[1::-1])
    pixels[:] = cv2.add(pixels, change, dtype=cv2.CV_8U)


def add_glints(pixels: Pixels, rng: np.random.Generator) -> None:
    """Light a patch of rippled glue, whose crests shine as flecks and streaks."""
    side, grain = len(pixels), log_uniform(rng, 1.5, 9)
    ripples: Floats = _noise(side, grain, grain * log_uniform(rng, 1, 4), rng)
    turn = cv2.getRotationMatrix2D((side / 2, side / 2), rng.uniform(0, 180), 1)
    ripples = cv2.warpAffine(ripples, turn, (side, side), borderMode=cv2.BORDER_REFLECT)
    ripples = ripples + rng.uniform(0.1, 0.5) * _noise(side, 2, 2, rng)
    crests = ripples + rng.uniform(0.2, 0.9) * _noise(side, 70, 70, rng) - rng.uniform(1.6, 3.2)
    mask: Pixels = (crests * rng.uniform(200, 900)).clip(0, 255).astype(np.uint8)
    mask = cv2.GaussianBlur(mask, (0, 0), rng.uniform(0.4, 1))
    if rng.random() < 0.3:
        lay(pixels, np.roll(mask, rng.integers(-3, 4, 2), (0, 1)), np.zeros(3), rng.uniform(0, 0.3))
    lay(pixels, mask, 255 - rng.uniform(0, 12, 3), rng.uniform(0.55, 1))


def add_sparkles(pixels: Pixels, rng: np.random.Generator) -> None:
    """Scatter burnt-out flecks of light, which have a whitefly's size but none of its shading."""
    mask: Pixels = np.zeros(pixels.shape[:2], np.uint8)
    length, heading = log_uniform(rng, 2.5, len(pixels) / 22 + 3), rng.uniform(0, 180)
    for middle in rng.uniform(0, len(pixels), (rng.integers(3, 24), 2)):
        for piece in middle + rng.normal(0, 0.3 * length, (rng.integers(1, 5), 2)):
            axes = length * rng.uniform((0.9, 0.4), (2, 1))
            oval = piece.tolist(), axes.tolist(), heading + rng.normal(0, 25)
            cv2.ellipse(mask, oval, (255,), -1)
    # A camera's sharpening draws a dark rim around each.
    lay(pixels, cv2.GaussianBlur(mask, (0, 0), 0.4 * length), np.zeros(3), rng.uniform(0, 0.2))
    lay(pixels, cv2.GaussianBlur(mask, (0, 0), rng.uniform(0.4, 1.2)), np.full(3, 255))


def add_holes(pixels: Pixels, rng: np.random.Generator) -> None:
    """Punch round holes, through which something dark or bright shows."""
    mask = np.zeros(pixels.shape[:2], np.uint8)
    for middle in rng.integers(0, len(pixels), (rng.integers(1, 4), 2)).tolist():
        axes = np.round(log_uniform(rng, 7, 45) * rng.uniform(0.85, 1.15, 2)).astype(int).tolist()
        cv2.ellipse(mask, middle, axes, rng.uniform(0, 180), 0, 360, (255,), -1, cv2.LINE_AA)
    behind = rng.choice([15, 60, 170, 235]) + rng.uniform(-12, 12, 3)
    _lay_solid(pixels, mask, behind, rng, relief=0.1)


def add_lure(pixels: Pixels, rng: np.random.Generator) -> None:
    """Lay down a pheromone lure: a rubber stopper, or a plain plug."""
    length = log_uniform(rng, 36, 220)
    wide = rng.uniform(0.13, 0.28)
    narrow, waist = wide * rng.choice([1, rng.uniform(0.45, 0.75)]), rng.uniform(-0.15, 0.15)
    half = np.array([-0.5 + wide * 1j, waist + wide * 1j, waist + 0.06 + narrow * 1j])
    half = np.append(half, 0.5 + narrow * 1j)
    mask = _shape(len(pixels), np.append(half, half[::-1].conj()) * length, rng)
    _lay_solid(pixels, mask, rng.choice(_RUBBERS) + rng.normal(0, 12, 3), rng, relief=0.5)


def add_tag(pixels: Pixels, rng: np.random.Generator) -> None:
    """Stick on a paper label with writing."""
    corners = np.array([1 + 1j, -1 + 1j, -1 - 1j, 1 - 1j]) * log_uniform(rng, 14, 110)
    mask = _shape(len(pixels), corners.real + 1j * corners.imag * rng.uniform(0.3, 0.8), rng)
    paper = pixels.copy()
    _lay_solid(paper, mask, rng.uniform(190, 250) - rng.uniform(0, 12, 3), rng, relief=0.1)
    (add_text if rng.random() < 0.6 else add_handwriting)(paper, rng)
    cv2.copyTo(paper, mask, pixels)


def add_finger(pixels: Pixels, rng: np.random.Generator) -> None:
    """Hold the card with a fingertip."""
    side, width = len(pixels), log_uniform(rng, 30, 130)
    tip = rng.uniform(0, side, 2)
    heading = rng.uniform(0, 2 * np.pi)
    along = np.array([np.cos(heading), np.sin(heading)])
    skin = _SKIN * rng.uniform(0.3, 1.05) + rng.normal(0, 6, 3)
    for reach, share, colour in ((2 * side, 1, skin), (0.3 * width, 0.6, skin * 0.8 + 55)):
        mask = np.zeros((side, side), np.uint8)
        ends = np.round([tip, tip + reach * along]).astype(int).tolist()
        cv2.line(mask, ends[0], ends[1], (255,), round(width * share), cv2.LINE_AA)
        _lay_solid(pixels, mask, colour, rng, relief=0.4 * share**3)


# Each with its share of the detector's tiles.
DECOYS: dict[Decoy, float] = {
    add_handwriting: 0.09,
    add_text: 0.14,
    add_dew: 0.2,
    add_glints: 0.16,
    # More of these would lower the score of a bright whitefly.
    add_sparkles: 0.03,
    add_smudges: 0.1,
    add_holes: 0.05,
    add_lure: 0.12,
    add_tag: 0.03,
    add_finger: 0.02,
}


def _noise(side: int, across_px: float, along_px: float, rng: np.random.Generator) -> Floats:
    cells = round(side / across_px) + 2, round(side / along_px) + 2
    coarse = rng.standard_normal(cells, np.float32)
    return cv2.resize(coarse, (side, side), interpolation=cv2.INTER_CUBIC)


def _shape(side: int, corners: Floats, rng: np.random.Generator) -> Pixels:
    """Return the mask of a polygon, given as complex numbers, at a random place and angle."""
    placed = corners * np.exp(2j * np.pi * rng.random()) + complex(*rng.uniform(0.1, 0.9, 2) * side)
    mask = np.zeros((side, side), np.uint8)
    points = np.column_stack([placed.real, placed.imag]).round().astype(np.int32)
    cv2.fillPoly(mask, [points], (255,), cv2.LINE_AA)
    return mask


def _lay_solid(
    pixels: Pixels, mask: Pixels, colour: Floats, rng: np.random.Generator, relief: float
) -> None:
    """Lay a colour with a shadow beside it, and with a lit side as strong as `relief`."""
    mask = cv2.GaussianBlur(mask, (0, 0), rng.uniform(0.6, 1.8))
    offset = rng.integers(-7, 8, 2)
    shadow = np.roll(cv2.blur(mask, (9, 9)), offset, (0, 1))
    lay(pixels, shadow, np.zeros(3), rng.uniform(0, 0.45))
    lay(pixels, mask, colour)
    lay(pixels, cv2.subtract(mask, shadow), np.full(3, 255), rng.uniform(0, relief))
