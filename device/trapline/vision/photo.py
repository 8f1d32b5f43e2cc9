"""Decode a photo whole and upright, or not at all."""

import io
import math
import re
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import pillow_heif
import simplejpeg
from PIL import ExifTags, Image, UnidentifiedImageError

from trapline.arrays import Boxes, Pixels
from trapline.errors import PhotoError, PhotoMemoryError, TraplineError
from trapline.memory import give_memory_back
from trapline.vision import jpeg
from trapline.vision.turn import EXIF_TURNS, Turn

MAX_MEGAPIXELS = 200
_FORMATS = ("JPEG", "PNG", "TIFF", "WEBP", "HEIF", "BMP")
# OpenCV, ONNX Runtime and the decoders say it only in the text of their own errors.
_NO_MEMORY = re.compile(r"bad_alloc|failed to allocate|(insufficient|out of) memory", re.I)
_DISK_BLOCK = 4096
_HEAVY_PIXELS = 10_000_000

pillow_heif.register_heif_opener(thumbnails=False)
if Image.MAX_IMAGE_PIXELS is not None:
    # Pillow refuses at twice this figure, which by default is under our own limit.
    Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, MAX_MEGAPIXELS * 1_000_000 // 2)


class Photo(NamedTuple):
    """An upright photo, whose pixels may have been decoded at half its width and height."""

    pixels: Pixels
    # Its own width and height, in which all boxes and outlines are given.
    size: tuple[int, int]
    # For a JPEG. It holds the file's bytes, since the file may change or go.
    decode_whole: Callable[[], Pixels] | None = None
    # What makes that JPEG upright.
    turn: Turn = Turn()

    @classmethod
    def of(cls, picture: "Photo | Pixels") -> "Photo":
        if isinstance(picture, Photo):
            return picture
        return cls(picture, (picture.shape[1], picture.shape[0]))

    @property
    def shrink(self) -> int:
        """How many of its own pixels lie along one that was decoded."""
        return round(max(self.size) / max(self.pixels.shape[:2]))

    def whole(self, for_crops: bool = False) -> Pixels:
        """Return its pixels at full size, which a reduced photo decodes each time.

        Crops need no upright copy of a sideways photo, which would double the memory.
        """
        if not self.decode_whole or self.shrink == 1:
            return self.pixels
        with enough_memory():
            return (self.turn.view if for_crops else self.turn.pixels)(self.decode_whole())

    def with_jpeg(self, data: bytes) -> "Photo":
        """Return the photo with a JPEG that was made of it."""
        return self._replace(decode_whole=partial(_decode_again, data), turn=Turn())

    def lightened(self) -> "Photo":
        """Return the photo at half size, if it is large and can be decoded again."""
        if self.shrink > 1 or not self.decode_whole or math.prod(self.size) < _HEAVY_PIXELS:
            return self
        # Both sizes are held for a moment, which is a live trap's peak.
        give_memory_back()
        width, height = (side // 2 for side in self.size)
        half = cv2.resize(self.pixels[: 2 * height, : 2 * width], (width, height))
        return self._replace(pixels=half)

    def in_pixels(self, boxes: Boxes) -> Boxes:
        return boxes / self.shrink


@contextmanager
def enough_memory() -> Iterator[None]:
    """Turn any library's failure to allocate memory into a PhotoMemoryError."""
    try:
        yield
    except TraplineError:
        raise
    except Exception as error:
        if isinstance(error, MemoryError) or _NO_MEMORY.search(str(error)):
            raise PhotoMemoryError("too large for the memory that is free") from None
        raise


@contextmanager
def open_photo(path: Path) -> Iterator[Image.Image]:
    """Open a photo's header. Whatever fails inside the block becomes a PhotoError."""
    try:
        if path.stat().st_size == 0:
            raise PhotoError("the file is empty")
        with enough_memory(), warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="PIL")
            with Image.open(_for_pillow(path), formats=_FORMATS) as image:
                _check_size(*image.size)
                yield image
    except Image.DecompressionBombError:
        raise PhotoError(f"too large: the limit is {MAX_MEGAPIXELS} megapixels") from None
    except UnidentifiedImageError:
        raise PhotoError(
            "not a JPEG, PNG, TIFF, WebP, HEIC or BMP photo, or truncated before its header ends"
        ) from None
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError) as error:
        cause = getattr(error, "strerror", None) or f"truncated or damaged ({str(error).strip()})"
        raise PhotoError(cause) from error


def read_photo(path: Path) -> Pixels:
    """Decode a photo as a viewer shows it."""
    return read_reduced(path, lambda size: False).pixels


def read_reduced(path: Path, half_will_do: Callable[[tuple[int, int]], bool]) -> Photo:
    """Decode a photo as a viewer shows it, and a JPEG at half size if that will do for its size."""
    with open_photo(path) as image:
        if image.format in ("JPEG", "MPO"):
            turn, data = turn_of(image), path.read_bytes()
            size = image.size[::-1] if turn.swap else image.size
            if (pixels := jpeg.decode_jpeg(data, 2 if half_will_do(size) else 1)) is not None:
                return Photo(turn.pixels(pixels), size, partial(_decode_again, data), turn)
        pixels = _decode(image)
        # A copy into space set aside for it was cut short, which most decoders cannot tell.
        if _ends_in_zeros(path) and pixels.any() and not image.has_transparency_data:
            raise PhotoError("truncated: the file ends in zeros, as an unfinished copy does")
        # Read after decoding: Pillow turns a TIFF itself as it loads, and then drops the tag.
        return Photo.of(turn_of(image).pixels(pixels))


def turn_of(image: Image.Image) -> Turn:
    """What makes the stored pixels upright."""
    return EXIF_TURNS.get(image.getexif().get(ExifTags.Base.Orientation, 1), Turn())


def as_pixels(array: Pixels) -> Pixels:
    """Turn a grey, BGR or BGRA array of 8 or 16 bits into 8-bit BGR."""
    channels = array.shape[2] if array.ndim == 3 else 1
    if array.ndim not in (2, 3) or channels not in (1, 3, 4) or array.size == 0:
        raise PhotoError(f"expected height x width x 1, 3 or 4 values, got shape {array.shape}")
    if array.dtype.kind != "u" or array.dtype.itemsize > 2:
        raise PhotoError(f"expected 8- or 16-bit unsigned pixels, got {array.dtype}")
    _check_size(array.shape[1], array.shape[0])
    if array.dtype.itemsize == 2:
        array = (array >> 8).astype(np.uint8)
    if channels == 1:
        return cv2.cvtColor(array, cv2.COLOR_GRAY2BGR)
    if channels == 4:
        # What is transparent is not part of the photo.
        alpha = cv2.cvtColor(array[..., 3], cv2.COLOR_GRAY2BGR)
        return cv2.multiply(cv2.cvtColor(array, cv2.COLOR_BGRA2BGR), alpha, scale=1 / 255)
    return np.ascontiguousarray(array)


def encode_jpeg(pixels: Pixels, quality: int = 90) -> bytes:
    return simplejpeg.encode_jpeg(np.ascontiguousarray(pixels), quality, colorspace="BGR")


def _decode_again(data: bytes) -> Pixels:
    """Decode at full size a JPEG that is known to be sound."""
    # What a scan has freed would otherwise lie idle beside the large array.
    give_memory_back()
    pixels = jpeg.decode_jpeg(data)
    assert pixels is not None
    return pixels


def _check_size(width: int, height: int) -> None:
    if width * height > MAX_MEGAPIXELS * 1_000_000:
        raise PhotoError(f"too large: {width} x {height}; the limit is {MAX_MEGAPIXELS} megapixels")


def _ends_in_zeros(path: Path) -> bool:
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - _DISK_BLOCK))
        return not any(file.read())


def _for_pillow(path: Path) -> Path | io.BytesIO:
    """Pillow passes over stray bytes in a JPEG, but not right after its start marker."""
    with path.open("rb") as file:
        if file.read(2) == jpeg.START and file.read(1) != b"\xff":
            return io.BytesIO(jpeg.without_quirks(path.read_bytes()))
    return path


def _decode(image: Image.Image) -> Pixels:
    image.load()
    if image.mode.startswith(("I", "F")):
        return as_pixels(np.asarray(image))
    if image.has_transparency_data:
        return as_pixels(cv2.cvtColor(np.asarray(image.convert("RGBA")), cv2.COLOR_RGBA2BGRA))
    return cv2.cvtColor(np.asarray(image.convert("RGB")), cv2.COLOR_RGB2BGR)
