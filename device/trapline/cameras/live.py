"""A camera that is opened for each photo, in a process of its own.

So no frame can come from an old buffer, and a driver that hangs can be killed, which a thread
cannot. What a library prints there, such as a URL with its password, goes nowhere.
"""

import io
import json
import subprocess
import sys
import uuid
from contextlib import suppress
from typing import Any

import numpy as np

from trapline import clock
from trapline.arrays import Pixels
from trapline.cameras import Camera, Frame
from trapline.cameras.schedule import Schedule
from trapline.cameras.source import Source
from trapline.config import CameraConfig
from trapline.errors import CameraError

_GRACE_S = 3


class LiveCamera(Camera):
    def __init__(self, source: Source, config: CameraConfig, schedule: Schedule) -> None:
        self._source, self._config, self.schedule = source, config, schedule
        # Focus, exposure and white balance, as the last capture left them.
        self._locks: dict[str, Any] = {}

    def is_due(self) -> bool:
        return self.schedule.is_due()

    def refocus(self) -> None:
        self._locks.pop("focus", None)

    def poll(self) -> list[Frame]:
        try:
            pixels = self._capture()
        except CameraError:
            self.schedule.advance(captured=False)
            raise
        self.schedule.advance(captured=True)
        time, digest = clock.now(), uuid.uuid4().hex
        return [Frame(f"{time:%Y%m%dT%H%M%SZ}", time, None, lambda: digest, lambda: pixels)]

    def _capture(self) -> Pixels:
        settings = self._config.model_dump(include={"size", "focus_cm", "warm_up_s", "deadline_s"})
        # Not on the command line, which every user of the machine can read.
        request = {"kind": self._source.kind, "target": self._source.target, "locks": self._locks}
        worker = subprocess.Popen(
            [sys.executable, "-m", "trapline.cameras.capture"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            # Or a stray module in the working folder would be imported.
            cwd="/",
            # Ctrl-C ends the trap after the frame in hand.
            start_new_session=True,
        )
        try:
            output, _ = worker.communicate(
                json.dumps({**request, **settings}).encode(), self._config.deadline_s
            )
        except subprocess.TimeoutExpired:
            _end(worker)
            raise CameraError(
                f"{self._source} gave no picture in {self._config.deadline_s:g} s"
            ) from None
        stream = io.BytesIO(output)
        try:
            answer = json.loads(stream.readline())
            if "error" in answer:
                raise CameraError(f"{self._source}: {answer['error']}")
            self._locks = answer["locks"]
            return np.load(stream)
        except (ValueError, EOFError):
            raise CameraError(
                f"the driver of {self._source} crashed (status {worker.returncode})"
            ) from None


def _end(worker: "subprocess.Popen[bytes]") -> None:
    """Ask first: a Jetson's camera daemon may not survive a client that is killed."""
    for signal in (worker.terminate, worker.kill):
        signal()
        # A process that is stuck in the kernel outlives even a kill, and is left behind.
        with suppress(subprocess.TimeoutExpired):
            worker.communicate(timeout=_GRACE_S)
            return
