"""Take a labelled photo apart, so that the simulator can put its insects back one by one."""

import cv2
import numpy as np

from trapline.arrays import Pixels
from trapline.labels.photos import LabelledPhoto
from trapline.simulator.card import Piece, SimulatedCard
from trapline.vision.boxes import bounds, centres, lengths
from trapline.vision.crop import cut_square
from trapline.vision.maps import spread
from trapline.vision.photo import read_photo
from trapline.vision.scale import resize
from trapline_training.data.cutout import cut_out
from trapline_training.data.labels import INSECTS, Kind, Vocabulary

STRANGER = "other"
# Of an insect's length: the rim that holds its legs, wings and shadow.
_RIM = 0.3
_COARSE = 4


def take_apart(photo: LabelledPhoto, vocabulary: Vocabulary) -> SimulatedCard:
    """Debris and whatever has no label stay on the bare card. What is unsure is left out."""
    pixels = read_photo(photo.path)
    marks = vocabulary.select(photo.marks, *INSECTS, Kind.UNSURE)
    outlines = [cut_out(pixels, mark)[1] for mark in marks]
    # Each pixel near an insect belongs to one, so that none brings a part of its neighbour along.
    owners = np.zeros(pixels.shape[:2], np.int32)
    for rim in (_RIM, _RIM / 3, 0):
        for number, outline in enumerate(outlines, 1):
            corners = [outline.round().astype(np.int32)]
            cv2.fillPoly(owners, corners, (number,))
            cv2.polylines(owners, corners, True, (number,), 1 + round(2 * rim * _length(outline)))

    pieces = []
    for number, (mark, outline) in enumerate(zip(marks, outlines, strict=True), 1):
        if vocabulary.kind(mark.label) is not Kind.UNSURE:
            x, y = centres(bounds(outline)).round().tolist()
            side = 2 * round(1.1 * _length(outline))
            own = cut_square(cv2.inRange(owners, np.array(number), np.array(number)), x, y, side)
            alpha = cv2.blur(own, (3, 3))[..., None]
            sprite = np.dstack([cut_square(pixels, x, y, side) * (alpha / 255), alpha])
            kind = vocabulary.name(mark.label) or STRANGER
            pieces.append(Piece(kind, x, y, _length(outline), sprite.round().astype(np.uint8)))
    return SimulatedCard(_painted_out(pixels, owners > 0), pieces)


def _length(outline: Pixels) -> float:
    return float(lengths(bounds(outline)))


def _painted_out(pixels: Pixels, holes: Pixels) -> Pixels:
    height, width = holes.shape
    size = width // _COARSE, height // _COARSE
    coarse_holes = spread(resize(holes * np.uint8(255), *size))
    filling = cv2.inpaint(resize(pixels, *size), coarse_holes, 3, cv2.INPAINT_NS)
    return np.where(holes[..., None], cv2.resize(filling, (width, height)), pixels)
