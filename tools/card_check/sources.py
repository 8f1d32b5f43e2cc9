"""Read the real photos that the card check learns from, and say which are held out."""

import cv2
import numpy as np
from cards import shade_of

from trapline.files import find_photos
from trapline.labels.folder import read_folder
from trapline.vision.card_check import face_of
from trapline.vision.finder import find_cards
from trapline.vision.photo import read_photo
from trapline.vision.scale import resize

_FACE_PX, _PATCH_PX = 900, 64
# The few photos from trap cameras weigh about as much as the many phone cards.
_COPIES = 3


def is_held_out(path):
    """Two field cameras, and a quarter or more of the phone cards and the leaves."""
    if path.name.startswith("card"):
        return path.stem > "card080"
    return path.name.startswith(("5595c586", "afbd6f68")) or (
        "leaves" in path.parts and int(path.stem) % 3 == 0
    )


def read_cards(data, rng):
    """Return the cards' faces, and their larger insects as shares of the light that passes."""
    faces, insects = [], []
    for name in ("greenhouse", "field", "phone-cards"):
        for photo in read_folder(data / name):
            if is_held_out(photo.path):
                continue
            pixels = photo.read()
            shrink = max(1, max(pixels.shape) // 2000)
            small = resize(pixels, pixels.shape[1] // shrink, pixels.shape[0] // shrink)
            copies = 1 if name == "phone-cards" else _COPIES
            faces += [face_of(small, find_cards(small)[0], _FACE_PX)] * copies
            boxes = sorted((mark.box for mark in photo.marks), key=lambda box: box[0] - box[2])
            insects += [_patch(pixels, box, rng) for box in boxes[: 4 * copies]]
    for path in find_photos(data / "no-insects"):
        pixels = read_photo(path)
        faces += [resize(pixels, _FACE_PX, _FACE_PX)] * _COPIES
    return faces, insects


def read_frames(data):
    """Return whole frames from trap cameras."""
    paths = find_photos(data / "field") + find_photos(data / "no-insects") * _COPIES
    return [resize(read_photo(path), _FACE_PX, _FACE_PX) for path in paths if not is_held_out(path)]


def read_leaves(data):
    paths = find_photos(data / "strangers/leaves")
    return [read_photo(path) for path in paths if not is_held_out(path)]


def _patch(pixels, box, rng):
    side = round(1.5 * max(box[2:] - box[:2]))
    patch = cv2.getRectSubPix(pixels, (side, side), tuple((box[:2] + box[2:]) / 2))
    shade = shade_of(resize(patch, _PATCH_PX, _PATCH_PX), rng)
    # It fades out, so that no square shows around the insect.
    radius = np.hypot(*np.mgrid[-1 : 1 : _PATCH_PX * 1j, -1 : 1 : _PATCH_PX * 1j])[..., None]
    darkness = (1 - shade / 185).clip(0, 1) * (5 * (1 - radius)).clip(0, 1)
    return (255 * (1 - darkness)).astype(np.uint8)
