"""A video file as a camera."""

import hashlib
import itertools
import logging
from collections.abc import Callable, Iterator
from datetime import timedelta, tzinfo
from functools import partial
from pathlib import Path

import cv2

from trapline.arrays import Pixels
from trapline.cameras import Camera, Frame
from trapline.cameras.capture_time import CaptureTimes
from trapline.cameras.cross_check import UPLOAD
from trapline.config import CameraConfig
from trapline.errors import ConfigError, PhotoError
from trapline.files import is_photo
from trapline.text import printable
from trapline.vision.photo import as_pixels

log = logging.getLogger(__name__)

_TIME_LAPSE = (
    "%s may be a time-lapse, so it gets untrusted days; set camera.video_frame_s to the real "
    "seconds between its frames, and count it into a new --state"
)


class VideoCamera(Camera):
    def __init__(
        self,
        path: Path,
        zone: tzinfo,
        is_done: Callable[[str], bool],
        settings: CameraConfig,
    ) -> None:
        self._video = cv2.VideoCapture(str(path), cv2.CAP_FFMPEG)
        rate = self._video.get(cv2.CAP_PROP_FPS)
        if is_photo(path) or not self._video.isOpened() or rate <= 0:
            raise ConfigError(f"the source {path} is not a folder, or a video that can be read")
        self._name, self._is_done, self._step = printable(path.name), is_done, settings.video_step
        self._frame_s = settings.video_frame_s or 1 / rate
        self._length = max(0, round(self._video.get(cv2.CAP_PROP_FRAME_COUNT)))
        stat = path.stat()
        # The same for a renamed copy.
        with path.open("rb") as file:
            self._version = hashlib.sha256(file.read(1_000_000)).hexdigest()
        # A file's own time is that of its end.
        began_s = {path.name: stat.st_mtime - self._length * self._frame_s}
        times = CaptureTimes(zone, settings.date_order)
        (self._start,) = times.date(path.resolve().parent, began_s, [path.name])
        # A time-lapse plays faster than it was filmed, so its file ends later than its frames.
        is_real_time = (
            abs(began_s[path.name] - self._start.time.timestamp()) <= UPLOAD.total_seconds()
        )
        self._is_dated = self._start.doubt is None
        if self._is_dated and not (settings.video_frame_s or is_real_time):
            self._is_dated = False
            log.warning(_TIME_LAPSE, self._name)

    def is_due(self) -> bool:
        return self._video.isOpened()

    def poll(self) -> Iterator[Frame]:
        for number in itertools.count():
            grabbed = self._video.grab()
            # Some formats only estimate their length.
            cut_short = not grabbed and number < 0.95 * self._length - 1
            if cut_short or (grabbed and number % self._step == 0):
                version = f"{self._version}#{number}"
                time = self._start.time + timedelta(seconds=number * self._frame_s)
                if not self._is_done(version):
                    yield Frame(
                        f"{self._name}#{number}",
                        time,
                        version,
                        partial(str, version),
                        self._read,
                        is_dated=self._is_dated,
                    )
            if not grabbed:
                self._video.release()
                return

    def _read(self) -> Pixels:
        done, pixels = self._video.retrieve()
        if not done:
            raise PhotoError("the video is truncated or damaged here")
        return as_pixels(pixels)
