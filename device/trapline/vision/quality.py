"""Recognise a photo on which insects could not be seen, so that it never counts as zero."""

import cv2
import numpy as np

from trapline.arrays import Boxes, Floats, Pixels
from trapline.vision.boxes import lengths
from trapline.vision.results import Quality
from trapline.vision.scale import GRID_PX, resize

# The brightest twentieth of a usable photo reaches this level.
MIN_LEVEL = 60
# With two of its three colours at this level, a card hides pale insects.
BURNT_LEVEL = 252
MAX_BURNT_SHARE = 0.4
# Fine detail over coarse detail: about 1 or more when sharp, 0.3 when far out of focus.
MIN_SHARPNESS = 0.72
# A few whiteflies on a clean card are soft even in focus.
MIN_SPARSE_SHARPNESS = 0.55
_MANY_CELLS = 30
MIN_PIXELS = 300_000
_CLOSE_UP_PX = 20
# In grey levels: less detail than this is noise.
_MIN_DETAIL = 2.0
# In OpenCV's hues, of 180.
_YELLOW_HUES, BLUE_HUES = range(20, 43), range(95, 121)


def judge(scan: Pixels, scale: float = 1.0) -> Quality:
    """`scale` is the scan's size over the photo's: enlarging softens even a sharp photo."""
    sample = np.sort(scan[::8, ::8], axis=2)
    if np.quantile(sample[..., 2], 0.95) < MIN_LEVEL:
        return "dark"
    # The middle only: a white table around the card may burn out harmlessly.
    rows, columns = (side // 4 for side in sample.shape[:2])
    if (sample[rows:-rows, columns:-columns, 1] >= BURNT_LEVEL).mean() > MAX_BURNT_SHARE:
        return "overexposed"
    if (score := focus_score(scan, scale)) is not None:
        return "ok" if score >= 1 else "blurred"
    if _has_smudges(_grey(scan)):
        return "blurred"
    # Nothing at all is in view: a fresh card, or something over the lens.
    colour = np.median(cv2.cvtColor(scan[::8, ::8], cv2.COLOR_BGR2HSV), axis=(0, 1))
    return "ok" if is_fresh_card_colour(colour) else "blocked"


def focus_score(scan: Pixels, scale: float) -> float | None:
    """1 is sharp enough. None if there is nothing to focus on."""
    cells = _sharpness_by_cell(_grey(scan))
    needed = MIN_SHARPNESS if len(cells) >= _MANY_CELLS else MIN_SPARSE_SHARPNESS
    return float(np.quantile(cells, 0.85)) * max(1.0, scale) / needed if len(cells) else None


def is_thumbnail(width: int, height: int, boxes: Boxes) -> bool:
    """A tiny photo is a close-up only if its insects are large. Otherwise it has lost them."""
    if width * height >= MIN_PIXELS:
        return False
    return not len(boxes) or float(np.median(lengths(boxes))) < _CLOSE_UP_PX


def _grey(scan: Pixels) -> Floats:
    return cv2.cvtColor(scan, cv2.COLOR_BGR2GRAY).astype(np.float32)


def _sharpness_by_cell(grey: Floats) -> Floats:
    """Measure focus in each cell that has something to focus on."""
    soft = cv2.GaussianBlur(grey, (7, 7), 1)
    softer = cv2.GaussianBlur(grey, (13, 13), 2)
    detail = cv2.absdiff(soft, softer)
    fine = _cell_peaks(detail, GRID_PX)
    half = resize(softer, grey.shape[1] // 2, grey.shape[0] // 2)
    coarse = _cell_peaks(cv2.absdiff(half, cv2.GaussianBlur(half, (11, 11), 1.7)), GRID_PX // 2)
    # Sensor noise is fine detail too, however bad the focus. Its peak in a cell is about
    # ten times its lower quartile, which insects hardly move.
    noise = 10 * np.quantile(detail[::7, ::7], 0.25)
    ratios = (fine - noise / 2) / np.maximum(coarse, _MIN_DETAIL)
    return ratios[coarse > _MIN_DETAIL + noise]


def _cell_peaks(values: Floats, cell_px: int) -> Floats:
    rows, columns = (side // cell_px for side in values.shape)
    return values.reshape(rows, cell_px, -1).max(axis=1).reshape(rows, columns, -1).max(axis=2)


def _has_smudges(grey: Floats) -> bool:
    """Whether anything varies faster than the light across a bare card does."""
    small = resize(grey, grey.shape[1] // 16, grey.shape[0] // 16)
    detail = cv2.absdiff(small, cv2.GaussianBlur(small, (13, 13), 3))
    return bool((detail[6:-6, 6:-6] > 1.5 * _MIN_DETAIL).any())


def is_fresh_card_colour(hsv: Floats) -> bool:
    hue, saturation, _ = hsv
    return bool(saturation > 100 and round(hue) in (*_YELLOW_HUES, *BLUE_HUES))
