"""A camera that is opened for each photo, in a process of its own.

So no frame can come from an old buffer, and a driver that hangs can be killed, which a thread
cannot. What a library prints there, such as a URL with its password, goes nowhere.
"""

import uuid
from typing import Any

from trapline import clock
from trapline.arrays import Pixels
from trapline.cameras import Camera, Frame
from trapline.cameras.schedule import Schedule
from trapline.cameras.viewfinder import Viewfinder
from trapline.cameras.worker import Worker
from trapline.config import CameraConfig
from trapline.config.source import Source
from trapline.errors import CameraError


class LiveCamera(Camera):
    def __init__(self, source: Source, config: CameraConfig, schedule: Schedule) -> None:
        self._source, self._config, self.schedule = source, config, schedule
        # Focus, exposure and white balance, as the last capture left them.
        self._locks: dict[str, Any] = {}
        self.viewfinder = Viewfinder(source, config, schedule)

    def is_due(self) -> bool:
        return self.schedule.is_due()

    def refocus(self) -> None:
        self._locks.pop("focus", None)

    def remeter(self) -> None:
        self._locks.pop("exposure", None)

    def poll(self) -> list[Frame]:
        try:
            pixels = self._capture()
        except CameraError:
            # What comes back may be another camera, or one that has been moved.
            self._locks = {}
            self.schedule.advance(captured=False)
            raise
        self.schedule.advance(captured=True)
        time, digest = clock.now(), uuid.uuid4().hex
        return [Frame(f"{time:%Y%m%dT%H%M%SZ}", time, None, lambda: digest, lambda: pixels)]

    def _capture(self) -> Pixels:
        self.viewfinder.close()
        try:
            worker = Worker(self._source, self._config, self._locks, endless=False)
        except OSError as error:
            raise CameraError(f"no process can be started for {self._source}: {error}") from error
        pixels, self._locks = worker.photo()
        return pixels
