"""Arrays as bytes for the store."""

import io
import zlib
from typing import Any

import numpy as np

from trapline.arrays import Floats


def pack(**arrays: Any) -> bytes:
    file = io.BytesIO()
    np.savez(file, **arrays)
    # The maps are mostly runs of zeros, and this is several times as fast as NumPy's own way.
    packer = zlib.compressobj(1, strategy=zlib.Z_RLE)
    return packer.compress(file.getbuffer()) + packer.flush()


def unpack(packed: bytes) -> dict[str, Floats]:
    return dict(np.load(io.BytesIO(zlib.decompress(packed))))
