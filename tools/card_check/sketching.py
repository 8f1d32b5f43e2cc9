"""What drawn cards and drawn scenes share: colours, light, lettering and the camera."""

from functools import cache
from pathlib import Path

import cv2
import matplotlib
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from trapline_training.data.augment import lay, log_uniform

# Pictures are drawn this wide, and then halved.
SIDE = 384
# In BGR. In shade a white card looks blue, and under trees a yellow one looks green.
WHITES = [(240, 240, 240), (215, 230, 240), (245, 195, 160), (225, 210, 210)]
PAINTS = [(12, 212, 238), (90, 215, 235), (55, 150, 115), (200, 110, 25)]
_LETTERS = list("eeettaaooiinnsshrdlcumwfgypbvk")
_FONTS = ["DejaVuSans", "DejaVuSans-Bold", "DejaVuSerif", "DejaVuSansMono", "STIXGeneral", "cmr10"]


def colour_near(colours, rng):
    return (rng.choice(colours) * rng.uniform(0.6, 1.08) + rng.normal(0, 7, 3)).clip(0, 255)


def any_colour(rng):
    return (rng.uniform(10, 245) + rng.normal(0, rng.uniform(0, 70), 3)).clip(0, 255)


def ground(colour, rng, unevenness=0.06):
    light = 1 + rng.normal(0, rng.uniform(0, unevenness), (3, 3, 1))
    corners = (light * colour).clip(0, 255).astype(np.uint8)
    return cv2.resize(corners, (SIDE, SIDE), interpolation=cv2.INTER_CUBIC)


def grain(rng):
    """Return a mask of noise at several scales, which may be drawn out in one direction."""
    total, stretch = np.zeros((SIDE, SIDE), np.float32), log_uniform(rng, 1, 5)
    for cells in (4, 12, 36, 108):
        noise = rng.normal(0, rng.random() ** 2, (cells, max(2, round(cells / stretch))))
        total += cv2.resize(noise.astype(np.float32), (SIDE, SIDE), None, 0, 0, cv2.INTER_CUBIC)
    return cv2.normalize(total, None, 0, 255, cv2.NORM_MINMAX, cv2.CV_8U)


def piece_of(picture, smallest, rng):
    """Return a random part of a picture, at least that share of its width."""
    size = np.array(picture.shape[:2])
    sides = (size * log_uniform(rng, smallest, 1) * rng.uniform(0.75, 1, 2)).astype(int)
    top, left = rng.integers(0, size - sides + 1)
    piece = picture[top : top + sides[0], left : left + sides[1]]
    return cv2.resize(piece, (SIDE, SIDE))


def turned(pixels, rng, border=cv2.BORDER_CONSTANT):
    degrees = rng.uniform(-45, 45) if rng.random() < 0.25 else rng.normal(0, 2)
    turn = cv2.getRotationMatrix2D((SIDE / 2, SIDE / 2), degrees, 1)
    return cv2.warpAffine(pixels, turn, (SIDE, SIDE), borderMode=border)


def lettering(letter_px, lines, rng):
    """Return a mask with lines of words, as many as fit."""
    font, mask = rng.choice(_FONTS), np.zeros((SIDE, SIDE), np.uint8)
    pitch, left = round(letter_px * rng.uniform(1.2, 2.2)), rng.integers(SIDE // 6)
    top = rng.integers(max(SIDE // 8, SIDE - lines * pitch))
    right = SIDE - rng.integers(SIDE // 6)
    for y in range(top, SIDE - letter_px, pitch)[:lines]:
        words = _line_of_words(font, letter_px)
        start, length = rng.integers(words.shape[1] - SIDE), right - left
        length = length if rng.random() < 0.7 else round(length * rng.uniform(0.3, 1))
        row = mask[y : y + len(words), left : left + length]
        row |= words[: len(row), start : start + length]
    return turned(mask, rng)


def add_shape(pixels, filling, size_px, rng, margin=0):
    """Lay a polygon or an oval on the pixels. It is filled with a colour or a picture."""
    mask, middle = np.zeros((SIDE, SIDE), np.uint8), rng.uniform(margin, SIDE - margin, 2)
    sides = size_px * np.array([1, log_uniform(rng, 0.12, 1)])
    box = tuple(middle), tuple(sides), rng.choice([0, 90, rng.uniform(0, 180)])
    if rng.random() < 0.35:
        cv2.ellipse(mask, box, 255, -1)
    else:
        corners = cv2.boxPoints(box) + rng.normal(0, rng.uniform(0, 0.15) * sides[1], (4, 2))
        cv2.fillPoly(mask, [corners.astype(np.int32)], 255)
    cv2.copyTo(filling if filling.ndim == 3 else ground(filling, rng, 0.2), mask, pixels)


def photographed(pixels, rng):
    """Return the picture at half its size, as some camera in some weather would take it."""
    if rng.random() < 0.15:
        stamp = np.zeros((SIDE, SIDE), np.uint8)
        start = int(rng.integers(SIDE // 2)), int(rng.choice([18, SIDE - 8]))
        cv2.putText(stamp, "2026-06-01 08:10:00", start, 0, rng.uniform(0.3, 0.7), 255, 1)
        lay(pixels, stamp, np.full(3, rng.choice([0, 255])))
    pixels = cv2.resize(pixels, (SIDE // 2, SIDE // 2), interpolation=cv2.INTER_AREA)
    if rng.random() < 0.3:
        pixels = cv2.GaussianBlur(pixels, (0, 0), log_uniform(rng, 0.4, 1.6))
    if rng.random() < 0.12:
        pixels = cv2.cvtColor(cv2.cvtColor(pixels, cv2.COLOR_BGR2GRAY), cv2.COLOR_GRAY2BGR)
    if rng.random() < 0.7:
        quality = cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(75, 100))
        pixels = cv2.imdecode(cv2.imencode(".jpg", pixels, quality)[1], cv2.IMREAD_COLOR)
    return np.rot90(pixels, rng.integers(4))


@cache
def _line_of_words(font, letter_px):
    rng = np.random.default_rng(letter_px)
    words = ["".join(rng.choice(_LETTERS, rng.integers(2, 9))) for _ in range(600 // letter_px)]
    text = " ".join(rng.choice([word, word, word, word.title(), word.upper()]) for word in words)
    file = Path(matplotlib.get_data_path(), "fonts/ttf", f"{font}.ttf")
    line = Image.new("L", (3 * SIDE, round(1.3 * letter_px)))
    ImageDraw.Draw(line).text((0, 0), text, 255, ImageFont.truetype(file, letter_px))
    return np.array(line)
