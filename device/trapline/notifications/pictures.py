"""The picture in a notification. It is small, since a trap's link may be slow and paid for."""

import io
import math
from collections.abc import Iterable
from contextlib import suppress

import numpy as np
from PIL import Image

from trapline.arrays import Pixels
from trapline.small_jpegs import small_jpeg
from trapline.vision.scale import resize

MOST_INSECTS = 12
_TILE_PX, _GAP_PX = 256, 4
_PHOTO_PX = 1280
# A collector's crops come from the network, and a trap's are never larger than a tile.
_LARGEST_CROP_PX = 2000
_QUALITY, _BYTES = 80, 150_000


def insects_picture(crops: Iterable[bytes]) -> bytes | None:
    """Lay JPEGs of single insects out side by side. Any that cannot be read is left out."""
    tiles = []
    for jpeg in crops:
        with suppress(OSError, Image.DecompressionBombError):
            crop = Image.open(io.BytesIO(jpeg), formats=["JPEG"])
            if max(crop.size) <= _LARGEST_CROP_PX:
                tiles.append(crop.convert("RGB").resize((_TILE_PX, _TILE_PX)))
    if not tiles:
        return None
    columns, step = math.ceil(math.sqrt(len(tiles))), _TILE_PX + _GAP_PX
    size = columns * step - _GAP_PX, math.ceil(len(tiles) / columns) * step - _GAP_PX
    sheet = Image.new("RGB", size, "white")
    for number, tile in enumerate(tiles):
        sheet.paste(tile, (number % columns * step, number // columns * step))
    return small_jpeg(np.asarray(sheet)[..., ::-1], _QUALITY, _BYTES)


def photo_picture(pixels: Pixels) -> bytes:
    scale = min(1, _PHOTO_PX / max(pixels.shape))
    height, width = (max(1, round(side * scale)) for side in pixels.shape[:2])
    return small_jpeg(resize(pixels, width, height), _QUALITY, _BYTES)
