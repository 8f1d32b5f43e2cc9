"""A folder of photos as a camera."""

import hashlib
import os
import time
from collections.abc import Callable
from datetime import datetime, timezone, tzinfo
from functools import partial
from pathlib import Path

from trapline.backoff import Backoff
from trapline.cameras import Camera, Frame
from trapline.cameras.capture_time import CaptureTimes
from trapline.cameras.listing import ListedFile, folder_stamps, list_versions
from trapline.cameras.sequence import series_of
from trapline.config import DateOrder
from trapline.errors import CameraError
from trapline.files import natural_key
from trapline.text import printable
from trapline.vision.photo import open_photo, read_photo, read_reduced

# A file that changed more recently than this may still be being written.
SETTLE_S = 2.0
_POLL_S, _MAX_POLL_S = 1.0, 120.0
# Listing takes at most these shares of the time: while photos come, and while nothing seems to.
_BUSY_SHARE, _QUIET_SHARE = 0.05, 0.002
# The first and the longest pause before a photo that could not be read is tried again.
RETRY_S, _MAX_RETRY_S = 2.0, 300.0


class FolderCamera(Camera):
    def __init__(
        self,
        folder: Path,
        zone: tzinfo,
        is_done: Callable[[str], bool],
        settle_s: float = SETTLE_S,
        date_order: DateOrder | None = None,
    ) -> None:
        """Watch a folder. `is_done` says whether the trap has finished with a file's version."""
        self._source, self._is_done, self._settle_s = folder.absolute(), is_done, settle_s
        self._times = CaptureTimes(zone, date_order)
        self._next_poll_s = 0.0
        self._first_seen_s: dict[str, float] = {}
        self._offered: set[str] = set()
        # What was there at the first listing, so that nobody saw it arrive.
        self._at_start: set[str] | None = None
        # Offered, and not known to be done.
        self._pending: set[str] = set()
        self._retry = Backoff(RETRY_S, _MAX_RETRY_S)
        # The folders that hold photos, and their stamps just before the last listing.
        self._folders, self._stamps = {""}, folder_stamps(self._source, set())
        self._next_listing_s = 0.0

    def is_due(self) -> bool:
        return time.monotonic() >= self._next_poll_s

    def poll(self) -> list[Frame]:
        started_s = time.monotonic()
        self._next_poll_s = started_s + _POLL_S
        stamps = folder_stamps(self._source, self._folders)
        is_waiting = self._first_seen_s or self._pending
        # A file that is written over changes no folder, and some disks keep no times of folders.
        if stamps == self._stamps and not is_waiting and started_s < self._next_listing_s:
            return []
        self._stamps, self._next_listing_s = stamps, 0.0
        try:
            # Each time, since a link may be pointed at another folder.
            folder = Path(os.path.realpath(self._source))
            present = list_versions(folder)
        except OSError as error:
            raise CameraError(f"{printable(error.filename)}: {error.strerror}") from error
        # A season of photos takes a while to list, which must not be all that the trap does.
        took_s = time.monotonic() - started_s
        self._next_poll_s += min(took_s / _BUSY_SHARE, _MAX_POLL_S)
        self._next_listing_s = started_s + min(took_s / _QUIET_SHARE, _MAX_POLL_S)
        self._folders = {""} | {file.path.rpartition("/")[0] for file in present.values()}
        if self._at_start is None:
            self._at_start = set(present)
        new = [version for version in self._settled(present) if not self._is_done(version)]
        due = self._readable_again(folder, present, at_once=bool(new)) + new
        self._pending.update(new)
        if not due:
            return []
        is_live = len(new) == 1 and new[0] not in self._at_start
        return self._frames(folder, present, due, live=new if is_live else [])

    def _settled(self, present: dict[str, ListedFile]) -> list[str]:
        """Return the versions that have stopped changing since the last call."""
        self._offered &= present.keys()
        now_s = time.monotonic()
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
        self._pending.difference_update(settled)
        return settled

    def _readable_again(
        self, folder: Path, present: dict[str, ListedFile], at_once: bool
    ) -> list[str]:
        """Return the versions that failed and can now be read. They go before any new photo."""
        self._pending = {one for one in self._pending if one in present and not self._is_done(one)}
        if not self._pending:
            self._retry.reset()
        if self._retry.is_due():
            self._retry.note_try()
            at_once = True
        # One that still fails is not offered, so that it is logged and alerted only once.
        return [one for one in self._pending if at_once and _can_read(folder / present[one].path)]

    def _frames(
        self, folder: Path, present: dict[str, ListedFile], due: list[str], live: list[str]
    ) -> list[Frame]:
        versions = {present[version].path: version for version in due}
        modified_s = {file.path: file.stat.st_mtime for file in present.values()}
        photos = self._times.date(folder, modified_s, versions, [present[one].path for one in live])
        highest: dict[str, list[str | int]] = {}
        if not all(photo.is_named for photo in photos):
            for path in modified_s.keys() - versions.keys():
                series = series_of(path)
                highest[series] = max(highest.get(series, []), natural_key(path))
        frames = []
        for photo in photos:
            version, file = versions[photo.path], folder / photo.path
            last = None if photo.is_named else highest.get(series_of(photo.path))
            frames.append(
                Frame(
                    name=printable(photo.path),
                    time=photo.time,
                    version=version,
                    digest=partial(_digest, file),
                    read=partial(read_photo, file),
                    is_dated=photo.doubt is None,
                    is_next=last is not None and natural_key(photo.path) > last,
                    arrived=datetime.fromtimestamp(present[version].stat.st_ctime, timezone.utc),
                    read_reduced=partial(read_reduced, file),
                )
            )
        return frames


def _can_read(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            while file.read(1_000_000):
                pass
    except OSError:
        return False
    return True


def _digest(path: Path) -> str:
    # The header comes first, so that what is no photo, or too large, is not read.
    with open_photo(path):
        return hashlib.sha256(path.read_bytes()).hexdigest()
