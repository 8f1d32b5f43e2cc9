"""Describe insects by a small network of its own, which knows no species and suits any bundle."""

import hashlib
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import islice
from pathlib import Path

import cv2
import numpy as np

from trapline.arrays import Boxes, Floats, Mask, Pixels
from trapline.errors import PhotoError
from trapline.runners.onnx_runtime import OnnxRunner
from trapline.vision.boxes import lengths
from trapline.vision.crop import crop
from trapline.vision.photo import Photo, encode_jpeg

SHIPPED = Path(__file__).parent / "shipped"
NETWORK, STRANGERS = SHIPPED / "features.onnx", SHIPPED / "strangers.npy"
SIDE_PX, MARGIN, WIDTH = 64, 1.2, 128
# An example's picture has this side over its box's longer side, as a catch's has on a trap.
PICTURE_MARGIN = 2.0
_MAX_PICTURE_PX = 256
_BATCH = 16
_EDGE_PX = 3


def describe(pixels: Pixels, boxes: Boxes) -> Floats:
    """Return a row of unit length for each box. The product of two rows is their likeness."""
    return _describe_crops(crop(pixels, box, SIDE_PX, MARGIN) for box in boxes)


def describe_pictures(jpegs: Sequence[bytes]) -> Floats:
    """Describe the insect in the middle of each picture."""
    return _describe_crops(middle_of(_decoded(jpeg)) for jpeg in jpegs)


def picture_of(picture: Photo | Pixels, box: Boxes) -> bytes:
    """Return an example's picture, which has the photo's own scale even if that was reduced."""
    photo = Photo.of(picture)
    side = np.clip(round(PICTURE_MARGIN * float(lengths(box))), 2, _MAX_PICTURE_PX)
    return encode_jpeg(crop(photo.pixels, photo.in_pixels(box), int(side), PICTURE_MARGIN))


def is_whole(boxes: Boxes, picture: Photo | Pixels) -> Mask:
    """Tell which insects the photo's edge does not cut. A cut one would teach the edge."""
    room = np.hstack([boxes[:, :2], Photo.of(picture).size - boxes[:, 2:]])
    return np.asarray((room >= _EDGE_PX).all(axis=1))


def middle_of(picture: Pixels, side_px: int = SIDE_PX) -> Pixels:
    """Cut from an example's picture the crop that the network gets."""
    reach = np.array([-1, -1, 1, 1]) / PICTURE_MARGIN
    return crop(picture, np.tile(picture.shape[1::-1], 2) * (1 + reach) / 2, side_px, MARGIN)


@cache
def features_id() -> str:
    """Return a digest that changes whenever stored features, or what was learned, go stale."""
    return hashlib.sha256(NETWORK.read_bytes() + STRANGERS.read_bytes()).hexdigest()[:12]


@cache
def strangers() -> Floats:
    """Return the features of real insects, debris and print of every kind, with no labels."""
    return np.load(STRANGERS).astype(np.float32)


@cache
def _network() -> OnnxRunner:
    return OnnxRunner(NETWORK)


def _describe_crops(crops: Iterable[Pixels]) -> Floats:
    waiting, rows = iter(crops), [np.zeros((0, WIDTH), np.float32)]
    while batch := list(islice(waiting, _BATCH)):
        rows.append(_network()(np.stack(batch)))
    return np.concatenate(rows)


def _decoded(jpeg: bytes) -> Pixels:
    pixels = cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR) if jpeg else None
    if pixels is None:
        raise PhotoError("an example's picture is damaged")
    return pixels
