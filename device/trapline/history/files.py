"""The kept photos on disk: one file each, with a small picture and the places of the catches.

The store does not list them, so a power cut cannot make the two disagree, and a full disk cannot
prevent a deletion.
"""

import logging
import math
import os
import re
import zlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from sqlite_utils import Database

from trapline.arrays import Pixels
from trapline.history.places import Places
from trapline.packing import pack, unpack
from trapline.small_jpegs import small_jpeg
from trapline.store.history import KeptFrame, frame_range, kept_frames
from trapline.vision.framing import Window
from trapline.vision.scale import resize

log = logging.getLogger(__name__)

FOLDER = "history"
# The frame's ID and time, and the start of the ID of the store's first card.
_NAME = re.compile(r"\d{10}-\w+-\w+")
_MAX_PIXELS, _MAX_JPEG_BYTES = 2_200_000, 400_000


@dataclass(frozen=True)
class KeptPhoto:
    time: str
    # The size of the whole photo, and the part of it that the JPEG shows.
    size: tuple[int, int]
    window: Window
    places: Places
    jpeg: bytes

    def packed(self) -> bytes:
        places = self.places
        return pack(
            time=self.time,
            size=self.size,
            window=self.window,
            card_id=places.card_id,
            pose=places.pose,
            ids=np.array(places.ids, bytes),
            boxes=places.boxes.round().astype(np.int32),
            on_card=places.on_card,
            jpeg=np.frombuffer(self.jpeg, np.uint8),
        )


def kept_jpeg(picture: Pixels) -> bytes:
    """Encode a picture, small enough for a page's first view."""
    height, width = picture.shape[:2]
    if (scale := math.sqrt(_MAX_PIXELS / (width * height))) < 1:
        picture = resize(picture, math.ceil(width * scale), math.ceil(height * scale))
    return small_jpeg(picture, 80, _MAX_JPEG_BYTES)


def kept_names(state: Path, first_id: int = 0, last_id: int = 10**10 - 2) -> list[str]:
    """List the kept photos, or those of a range of frames, oldest first."""
    try:
        # There may be tens of thousands, and making a Path costs more than listing it.
        names = os.listdir(state / FOLDER)  # noqa: PTH208
    except FileNotFoundError:
        return []
    start, end = f"{first_id:010}", f"{last_id + 1:010}"
    return sorted(name for name in names if start < name < end and _NAME.fullmatch(name))


def read_kept(state: Path, name: str) -> KeptPhoto | None:
    """Read a kept photo, or return None if it is gone or damaged."""
    if not _NAME.fullmatch(name):
        return None
    try:
        saved = unpack((state / FOLDER / name).read_bytes())
    except FileNotFoundError:
        return None
    except (OSError, zlib.error) as error:
        log.warning("the kept photo %s cannot be read: %s", name, error)
        return None
    places = Places(
        str(saved["card_id"]),
        saved["pose"],
        saved["ids"].astype(str).tolist(),
        saved["boxes"].astype(float),
        saved["on_card"].astype(bool),
    )
    (width, height), window = saved["size"].tolist(), Window(*saved["window"].tolist())
    return KeptPhoto(str(saved["time"]), (width, height), window, places, saved["jpeg"].tobytes())


def frames_kept_of(state: Path, db: Database, card_id: str) -> list[KeptFrame]:
    """Return the frames of a card whose photos are kept, in order."""
    return kept_frames(db, kept_names(state, *frame_range(db, card_id)), card_id)


def newest_photo(state: Path, db: Database, card_id: str) -> KeptPhoto | None:
    photos = (read_kept(state, frame.name) for frame in frames_kept_of(state, db, card_id)[::-1])
    return next(filter(None, photos), None)
