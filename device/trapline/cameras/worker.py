"""Start the process that holds the camera, and read what it sends."""

import json
import os
import subprocess
import sys
import threading
from collections.abc import Iterator
from concurrent.futures import Future, wait
from contextlib import suppress
from io import BufferedReader
from typing import Any

import numpy as np

from trapline.arrays import Pixels
from trapline.config import CameraConfig
from trapline.config.source import Source
from trapline.errors import CameraError

GRACE_S = 3
Locks = dict[str, Any]


class Worker:
    def __init__(self, source: Source, config: CameraConfig, locks: Locks, endless: bool) -> None:
        self._source, self._deadline_s = source, config.deadline_s
        settings = config.model_dump(include={"size", "focus_cm", "warm_up_s", "deadline_s"})
        # Not on the command line, which every user of the machine can read.
        request = {"kind": source.kind, "target": source.target, "locks": locks, "endless": endless}
        self._request = json.dumps({**request, **settings}).encode()
        self.was_ended = False
        self.process = subprocess.Popen(
            [sys.executable, "-m", "trapline.cameras.capture"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            # Or a stray module in the working folder would be imported.
            cwd="/",
            # NVIDIA's EGL fails on a display that this user may not open, as under `sudo`.
            env={name: text for name, text in os.environ.items() if name != "DISPLAY"},
            # Ctrl-C ends the trap after the frame in hand.
            start_new_session=True,
        )

    def photo(self) -> tuple[Pixels, Locks]:
        """Return one photo, once the process has ended and so let go of the camera."""
        outcome: Future[tuple[Pixels, Locks]] = Future()
        # A daemon, since nothing can end a read from a process that is stuck in the kernel.
        threading.Thread(target=self._take, args=[outcome], daemon=True).start()
        if not wait([outcome], self._deadline_s).done:
            self.end()
            raise CameraError(f"{self._source} gave no picture in {self._deadline_s:g} s")
        return outcome.result()

    def pictures(self) -> Iterator[Pixels]:
        with self._ask() as stream:
            while True:
                yield self._read(stream)[0]

    def end(self) -> None:
        """End the process, gently at first: a Jetson's camera daemon may not survive a kill."""
        self.was_ended = self.process.poll() is None
        for signal in (self.process.terminate, self.process.kill):
            signal()
            # A process that is stuck in the kernel outlives even a kill, and is left behind.
            with suppress(subprocess.TimeoutExpired):
                self.process.wait(GRACE_S)
                return

    def _ask(self) -> BufferedReader:
        assert self.process.stdin and isinstance(self.process.stdout, BufferedReader)
        with suppress(BrokenPipeError), self.process.stdin as request:
            request.write(self._request)
        return self.process.stdout

    def _take(self, outcome: "Future[tuple[Pixels, Locks]]") -> None:
        try:
            # Leaving the block waits for the process.
            with self.process:
                answer = self._read(self._ask())
            outcome.set_result(answer)
        except Exception as error:
            outcome.set_exception(error)

    def _read(self, stream: BufferedReader) -> tuple[Pixels, Locks]:
        with suppress(ValueError):
            answer = json.loads(stream.readline())
            if "error" in answer:
                raise CameraError(f"{self._source}: {answer['error']}")
            # Straight into its array, as each copy of a large photo costs tens of megabytes.
            pixels = np.empty(answer["shape"], answer["dtype"])
            if stream.readinto(pixels.data) == pixels.nbytes:
                return pixels, answer["locks"]
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(GRACE_S)
        raise CameraError(f"the driver of {self._source} crashed (status {self.process.poll()})")
