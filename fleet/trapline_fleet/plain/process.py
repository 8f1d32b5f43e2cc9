"""Count in a process of its own, so that neither the intake nor any other page waits for a photo.

It is started by the first upload, and a photo that kills it takes nothing else down.
"""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from werkzeug.exceptions import ServiceUnavailable

from trapline.errors import PhotoError
from trapline_fleet.plain.records import Counted, Match, Reading

# Each holds one of the page's threads while it waits, and most must stay free for other pages.
MAX_AT_ONCE = 3
_NICENESS = 5
Result = TypeVar("Result")


class CountingProcess:
    def __init__(self, model: Path | None) -> None:
        self._model = model
        self._pool: ProcessPoolExecutor | None = None
        self._lock, self._turns = threading.Lock(), threading.BoundedSemaphore(MAX_AT_ONCE)

    def count(self, files: dict[str, Path], zone: str) -> Counted:
        return self._run(_count, self._model, files, zone)

    def match(
        self, readings: list[Reading], sides: list[Reading | None], earlier: list[Reading]
    ) -> tuple[list[list[Match]], bool]:
        return self._run(_match, readings, sides, earlier)

    def _run(self, job: Callable[..., Result], *arguments: Any) -> Result:
        if not self._turns.acquire(blocking=False):
            raise ServiceUnavailable("Other cards are being counted. Try again in a moment.")
        try:
            try:
                return self._try(job, *arguments)
            except BrokenProcessPool:
                # It may have died while idle, or of someone else's photo.
                return self._try(job, *arguments)
        except BrokenProcessPool:
            raise PhotoError(
                "Counting stopped, perhaps for lack of memory. Send a smaller photo."
            ) from None
        finally:
            self._turns.release()

    def _try(self, job: Callable[..., Result], *arguments: Any) -> Result:
        with self._lock:
            # A fork would copy the locks and connections of the collector's threads.
            spawn = multiprocessing.get_context("spawn")
            pool = self._pool = self._pool or ProcessPoolExecutor(1, spawn, _prepare)
        try:
            return pool.submit(job, *arguments).result()
        except BrokenProcessPool:
            with self._lock:
                self._pool = None if self._pool is pool else self._pool
            raise


@cache
def process_for(model: Path | None) -> CountingProcess:
    """Return the one process that counts with a bundle. It lasts as long as the collector."""
    return CountingProcess(model)


def _prepare() -> None:
    """Give way to the collector, leave Ctrl-C to it, and end with it even if it is killed."""

    def end_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    os.nice(_NICENESS)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=end_with_parent, daemon=True).start()


# These import the jobs only where they run, which keeps OpenCV and the model out of the collector.


def _count(model: Path | None, files: dict[str, Path], zone: str) -> Counted:
    from trapline_fleet.plain import jobs

    return jobs.count(model, files, zone)


def _match(
    readings: list[Reading], sides: list[Reading | None], earlier: list[Reading]
) -> tuple[list[list[Match]], bool]:
    from trapline_fleet.plain import jobs

    return jobs.match(readings, sides, earlier)
