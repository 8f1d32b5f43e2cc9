"""Find the glints, water beads and specks on a card, which nobody labels but resemble insects."""

from collections.abc import Sequence

import cv2
import numpy as np

from trapline.arrays import Boxes, Floats, Mask, Pixels
from trapline.labels.photos import Mark
from trapline.vision.boxes import intersection
from trapline.vision.scale import resize

# The plainest pale spots are what passes for whitefly, so they are kept apart from the rest.
MOST_GLINTS, MOST_SPECKS = 8, 20
_MIN_CONTRAST = 14
_MIN_AREA_PX = 4
_LONGEST_PX = 40
# A speck is plain to see, and no longer than this in scan pixels.
_SPECK_CONTRAST, _SPECK_PX = 40, 17
# A pale one also fills this share of its box, where a glint is a thin streak.
_PLUMP = 0.5


def find_blemishes(photo: Pixels, marks: Sequence[Mark], shrink: int) -> list[Mark]:
    """Return the plainest unlabelled spots that are still fainter than most of what is labelled.

    Anything plainer could be an insect that the labels missed.
    """
    small = resize(photo, max(1, photo.shape[1] // shrink), max(1, photo.shape[0] // shrink))
    card = cv2.medianBlur(small, 31)
    contrast = _strongest(cv2.absdiff(small, card))
    # Not the bench beside the card.
    spotted = (contrast > _MIN_CONTRAST) & (_strongest(card) > 90)
    _, blobs, stats, _ = cv2.connectedComponentsWithStats(spotted.astype(np.uint8))

    def summed(values: Pixels | Mask) -> Floats:
        """Add up, for each spot, the values of its pixels."""
        return np.bincount(blobs[spotted], values, len(stats))[1:]

    plainness = summed(contrast[spotted])
    corner, size, area = stats[1:, :2], stats[1:, 2:4], stats[1:, cv2.CC_STAT_AREA]
    boxes = (np.hstack([corner - 2, corner + size + 2]) * shrink).astype(np.float32)
    free = (area >= _MIN_AREA_PX) & (size.max(axis=1) <= _LONGEST_PX)
    pale = summed((small[spotted].astype(np.int16) - card[spotted]).sum(axis=1)) > 0
    # At the edge of the card or of a sticker, a spot may be half of a hidden insect.
    edges = _strongest(cv2.morphologyEx(card, cv2.MORPH_GRADIENT, np.ones((21, 21), np.uint8)))
    free &= summed(edges[spotted] > 3 * _MIN_CONTRAST) == 0
    labelled = []
    for mark in marks:
        touching = intersection(mark.box, boxes) > 0
        free &= ~touching
        labelled.append(plainness[touching].max(initial=0))
    if labelled:
        free &= plainness < np.where(pale, *np.quantile(labelled, [0.4, 0.1]))
    ranked = np.flatnonzero(free)[np.argsort(-plainness[free], kind="stable")]
    glints, specks = ranked[pale[ranked]], ranked[~pale[ranked]]
    rest = np.concatenate([glints[MOST_GLINTS:][:MOST_SPECKS], specks[:MOST_SPECKS]])
    kinds = {"glint": glints[:MOST_GLINTS], "speck": rest}
    return [Mark(kind, boxes[index]) for kind, indices in kinds.items() for index in indices]


def _strongest(pixels: Pixels) -> Pixels:
    """Return each pixel's largest channel, many times faster than NumPy's `max` along that axis."""
    blue, green, red = cv2.split(pixels)
    return cv2.max(cv2.max(blue, green), red)


def find_specks(photo: Pixels, scale: float) -> Boxes:
    """Return a box around each spot that could be a very small insect, such as a thrips."""
    coarse = resize(photo, max(1, photo.shape[1] // 4), max(1, photo.shape[0] // 4))
    card = cv2.resize(cv2.medianBlur(coarse, 11), photo.shape[1::-1])
    found = []
    for contrast, fill in ((cv2.subtract(card, photo), 0), (cv2.subtract(photo, card), _PLUMP)):
        plain = 255 - cv2.inRange(contrast, np.full(3, 0), np.full(3, _SPECK_CONTRAST))
        stats = cv2.connectedComponentsWithStats(plain)[2][1:]
        corner, size, area = stats[:, :2], stats[:, 2:4], stats[:, cv2.CC_STAT_AREA]
        small = (area * scale**2 >= 5 * _MIN_AREA_PX) & (size.max(axis=1) * scale <= _SPECK_PX)
        found.append(np.hstack([corner, corner + size])[small & (area >= fill * size.prod(axis=1))])
    return np.concatenate(found).astype(np.float32)
