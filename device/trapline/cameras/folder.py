"""A folder of photos as a camera."""

import hashlib
import os
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import tzinfo
from functools import partial
from pathlib import Path

from trapline.cameras import Camera, Frame
from trapline.cameras.capture_time import capture_time
from trapline.errors import CameraError
from trapline.files import walk_photos
from trapline.text import printable
from trapline.vision.photo import open_photo, read_photo

# A file that changed more recently than this may still be being written.
SETTLE_S = 2.0
_POLL_S = 1.0


class FolderCamera(Camera):
    def __init__(
        self, folder: Path, zone: tzinfo, is_done: Callable[[str], bool], settle_s: float = SETTLE_S
    ) -> None:
        """`is_done` says whether an earlier run dealt with a version of a file."""
        self._folder, self._zone, self._is_done = folder.resolve(), zone, is_done
        self._settle_s = settle_s
        self._next_poll_s = 0.0
        self._offered: set[str] = set()
        self._first_seen_s: dict[str, float] = {}

    def is_due(self) -> bool:
        return time.monotonic() >= self._next_poll_s

    def poll(self) -> list[Frame]:
        started_s = time.monotonic()
        self._next_poll_s = started_s + _POLL_S
        try:
            present = self._versions()
        except OSError as error:
            raise CameraError(f"{printable(error.filename)}: {error.strerror}") from error
        self._offered &= present.keys()
        now_s = time.monotonic()
        # A season of photos takes a while to list, which must not be all that the trap does.
        self._next_poll_s += 20 * (now_s - started_s)
        self._first_seen_s = {
            version: self._first_seen_s.get(version, now_s)
            for version in present.keys() - self._offered
        }
        # While a batch is being copied in, an older photo may be yet to come. A camera that
        # never pauses must not hold everything back, though.
        ages_s = [now_s - seen_s for seen_s in self._first_seen_s.values()]
        if not ages_s or (min(ages_s) < self._settle_s and max(ages_s) < 30 * self._settle_s):
            return []
        settled = [
            v for v, seen_s in self._first_seen_s.items() if now_s - seen_s >= self._settle_s
        ]
        self._offered.update(settled)
        frames = [self._frame(v, *present[v]) for v in settled if not self._is_done(v)]
        return sorted(frames, key=lambda frame: (frame.time, frame.name))

    def _versions(self) -> dict[str, tuple[str, os.stat_result]]:
        versions = {}
        for path in walk_photos(self._folder):
            with suppress(FileNotFoundError):
                stat = _stat(path)
                versions[f"{printable(path)}:{stat.st_size}:{stat.st_ctime_ns}"] = path, stat
        return versions

    def _frame(self, version: str, file: str, stat: os.stat_result) -> Frame:
        path = Path(file)
        return Frame(
            name=printable(path.relative_to(self._folder)),
            time=capture_time(path, stat.st_mtime, self._zone),
            version=version,
            digest=partial(_digest, path),
            read=partial(read_photo, path),
        )


def _stat(path: str) -> os.stat_result:
    try:
        return os.stat(path)  # noqa: PTH116
    except OSError:
        # A broken link is kept, to be reported when its turn comes.
        return os.lstat(path)


def _digest(path: Path) -> str:
    # The header comes first, so that what is no photo, or too large, is not read.
    with open_photo(path):
        return hashlib.sha256(path.read_bytes()).hexdigest()
