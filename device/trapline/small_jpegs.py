"""JPEGs for pages and phones, where size matters more than fine colour."""

import numpy as np
import simplejpeg

from trapline.arrays import Pixels

_WORST_QUALITY, _STEP = 20, 20


def small_jpeg(pixels: Pixels, quality: int, most_bytes: int | None = None) -> bytes:
    """Encode a picture, and lower its quality until it fits or can go no lower."""
    pixels = np.ascontiguousarray(pixels)
    while True:
        jpeg = simplejpeg.encode_jpeg(pixels, quality, "BGR", "420")
        quality -= _STEP
        if most_bytes is None or len(jpeg) <= most_bytes or quality < _WORST_QUALITY:
            return jpeg
