"""Keep the state folder within its cap: pictures go first, then crops, and counts never."""

import logging
import os
import shutil
from collections import deque
from contextlib import suppress
from functools import partial
from pathlib import Path

from sqlite_utils import Database

from trapline.arrays import Pixels
from trapline.config import StorageConfig
from trapline.errors import PhotoMemoryError, StoreError
from trapline.files import nearest_existing, write_whole
from trapline.history.files import FOLDER, kept_names
from trapline.history.keeper import HistoryKeeper
from trapline.store.crops import drop_oldest_crops
from trapline.store.database import FILE_NAME, file_bytes, used_bytes
from trapline.store.outbox import Outbox
from trapline.tracking.card import TrackedCard
from trapline.vision.photo import encode_jpeg, enough_memory

log = logging.getLogger(__name__)

MB = 1_000_000
LAST_PHOTO, _PHOTOS = "last-photo", "photos"
# Given up when the disk is full, so that the trap can still store and send the alert.
_RESERVE, _RESERVE_BYTES = "reserve", 2 * MB
# For the reserve, and for SQLite's log, which grows to about 4 MB between checkpoints.
_OVERHEAD_BYTES = 9 * MB
# When the room for pictures runs out, a live camera's whole photos get this share of it.
_WHOLE_PHOTOS_SHARE = 0.25


def free_mb(folder: Path) -> float:
    """Return the free space on the disk that holds a folder, or will once it is made."""
    return shutil.disk_usage(nearest_existing(folder)).free / MB


def kept_photos(state: Path) -> dict[str, Path]:
    """Return the stored photos by the names of their frames."""
    return {path.stem.partition("_")[2]: path for path in _numbered_photos(state)}


def _numbered_photos(state: Path) -> list[Path]:
    """List the stored photos in order. They are numbered, since the clock may be wrong."""
    return sorted((state / _PHOTOS).glob("[0-9]" * 8 + "_*Z.jpg"))


def make_room_to_start(state: Path, config: StorageConfig) -> None:
    """Give up the reserve and, on a low disk, photos: a trap that cannot start never tidies."""
    with suppress(OSError):
        (state / _RESERVE).unlink(missing_ok=True)
        for path in [
            *_numbered_photos(state),
            *(state / FOLDER / one for one in kept_names(state)),
        ]:
            if free_mb(state) >= max(config.min_free_mb, _OVERHEAD_BYTES / MB):
                break
            path.unlink()


class Storage:
    def __init__(self, state: Path, db: Database, outbox: Outbox, config: StorageConfig) -> None:
        self._state, self._db, self._outbox, self._config = state, db, outbox, config
        self._folder = state / _PHOTOS
        self._store_file = (state / FILE_NAME).stat()
        for unfinished in self._folder.glob(".*.part"):
            unfinished.unlink()
        self._photos = deque((path, path.stat().st_size) for path in _numbered_photos(state))
        self._photo_bytes = sum(size for _, size in self._photos)
        last_photo = state / LAST_PHOTO
        self._last_photo_bytes = last_photo.stat().st_size if last_photo.exists() else 0
        self._history = HistoryKeeper(state, db)

    @property
    def used_mb(self) -> float:
        photo_bytes = self._photo_bytes + self._last_photo_bytes + self._history.used_bytes
        return (photo_bytes + file_bytes(self._db) + _OVERHEAD_BYTES) / MB

    def check_store(self) -> None:
        """Raise StoreError if the store's file is gone, since SQLite would go on writing to it."""
        with suppress(FileNotFoundError):
            if os.path.samestat((self._state / FILE_NAME).stat(), self._store_file):
                return
        raise StoreError(f"{self._state / FILE_NAME} was deleted or replaced while the trap ran")

    def keep_photo(self, name: str, pixels: Pixels) -> bytes | None:
        """Store a live camera's photo if there is room, and return any JPEG that was made."""
        if not self._config.keep_photos:
            return None
        data = encode_jpeg(pixels)
        number = int(self._photos[-1][0].name[:8]) + 1 if self._photos else 1
        if self._make_room(len(data), is_whole_photo=True):
            self._folder.mkdir(exist_ok=True)
            write_whole(path := self._folder / f"{number:08}_{name}.jpg", data)
            self._photos.append((path, len(data)))
            self._photo_bytes += len(data)
        return data

    def keep_moment(self, card: TrackedCard, picture: Pixels) -> None:
        """Keep a small picture of the usable frame just recorded, if it is worth the room."""
        if not self._config.keep_photos:
            return
        try:
            with enough_memory():
                photo = self._history.photo_to_keep(card, picture)
            if photo and self._make_room(len(photo[1])):
                self._history.add(*photo)
        except (OSError, PhotoMemoryError) as error:
            log.warning("this photo is counted, but is not kept for the history: %s", error)

    def keep_last_photo(self, data: bytes) -> None:
        """Save the card's last photo, if there is room, for the page to show after a restart."""
        path, self._last_photo_bytes = self._state / LAST_PHOTO, 0
        path.unlink(missing_ok=True)
        if self._config.keep_photos and self._make_room(len(data)):
            write_whole(path, data)
            self._last_photo_bytes = len(data)

    def tidy(self) -> str | None:
        """Make room, and say what is wrong if that is not enough."""
        self._make_room(0)
        free, allowed = free_mb(self._state), self._config.max_mb * MB - _OVERHEAD_BYTES
        # The file never shrinks, but SQLite fills its free pages before it grows.
        target = min(allowed, file_bytes(self._db) + free * MB - _OVERHEAD_BYTES) - MB
        for drop in (
            partial(drop_oldest_crops, self._db, also_abstentions=False),
            self._outbox.drop_oldest,
            partial(drop_oldest_crops, self._db, also_abstentions=True),
        ):
            while used_bytes(self._db) > target and drop():
                pass
        if free * MB > _OVERHEAD_BYTES and not (self._state / _RESERVE).exists():
            write_whole(self._state / _RESERVE, os.urandom(_RESERVE_BYTES))
        if free < self._config.min_free_mb:
            return (
                f"{free:.0f} MB is free, and the trap has no photos left to delete; free some space"
            )
        if used_bytes(self._db) > allowed:
            return "counts alone exceed storage.max_mb, and are never deleted; raise it"
        return None

    def _excess_bytes(self) -> float:
        over_cap = self.used_mb - self._config.max_mb
        return MB * max(over_cap, self._config.min_free_mb - free_mb(self._state))

    def _make_room(self, size: int, is_whole_photo: bool = False) -> bool:
        """Delete pictures until one more of this size fits, and say whether it does."""
        while (wanted := self._excess_bytes() + size) > 0:
            whole = self._photo_bytes + (size if is_whole_photo else 0)
            if whole <= _WHOLE_PHOTOS_SHARE * (whole + self._history.used_bytes):
                if not self._history.drop_one(wanted):
                    return False
            elif self._photos:
                path, freed = self._photos.popleft()
                path.unlink(missing_ok=True)
                self._photo_bytes -= freed
            else:
                return False
        return True
