"""A live view, which has the camera only while someone watches and no capture is near."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress

from trapline.arrays import Pixels
from trapline.cameras.schedule import Schedule
from trapline.cameras.worker import GRACE_S, Worker
from trapline.config import CameraConfig
from trapline.config.source import Source
from trapline.errors import CameraError

_WATCHED_S = 8.0
# Time to end even a driver that hangs.
_CLEAR_S = GRACE_S + 2.0
# It is not worth starting for less, and is not started again sooner.
_SHORTEST_S = 4.0


class Viewfinder:
    """Runs the live view. The trap's loop calls `update` and `close`; any thread may `watch`."""

    def __init__(self, source: Source, config: CameraConfig, schedule: Schedule) -> None:
        self._source, self._config, self._schedule = source, config, schedule
        self._worker: Worker | None = None
        self._on_picture: Callable[[Pixels], None] = lambda _: None
        self._watched_until_s = self._rest_until_s = 0.0
        # Why the last try gave no picture.
        self.trouble: str | None = None

    def watch(self, on_picture: Callable[[Pixels], None]) -> None:
        """Send pictures for the next few seconds."""
        self._on_picture, self._watched_until_s = on_picture, time.monotonic() + _WATCHED_S

    @property
    def is_wanted(self) -> bool:
        return time.monotonic() < self._watched_until_s

    def update(self) -> None:
        now_s = time.monotonic()
        spare_s = self._schedule.seconds_left() - _CLEAR_S if self.is_wanted else 0
        if self._worker:
            if spare_s <= 0 or self._worker.process.poll() is not None:
                self.close()
        elif spare_s > _SHORTEST_S and now_s >= self._rest_until_s:
            self._rest_until_s = now_s + _SHORTEST_S
            with suppress(OSError):
                # With no locks: nothing that it does reaches the trap's own captures.
                self._worker = Worker(self._source, self._config, {}, endless=True)
                threading.Thread(target=self._relay, args=[self._worker], daemon=True).start()

    def close(self) -> None:
        worker, self._worker = self._worker, None
        if worker:
            worker.end()

    def _relay(self, worker: Worker) -> None:
        shown = False
        try:
            for pixels in worker.pictures():
                self.trouble, shown = None, True
                self._on_picture(pixels)
        except CameraError as error:
            # Being ended is no fault, nor is a snapshot's URL that gives one picture.
            if not (shown or worker.was_ended):
                self.trouble = str(error)
