"""Keep built engines on disk. The cache only saves time, so its own faults stop nothing."""

import hashlib
import logging
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from trapline.runners import BackendError

log = logging.getLogger(__name__)

# Two engines a bundle: enough to roll back without a build.
MAX_ENGINES = 8
# One unfinished build may be a power cut. This many are a builder that ends the process.
MAX_UNFINISHED = 3
_DIGEST_BYTES = 32


class EngineCache:
    def __init__(self, folder: Path | None) -> None:
        self.folder = folder or (
            Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "trapline/engines"
        )

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Hold the cache's lock. Two builds at once spoil each other's timings, and may not fit."""
        with ExitStack() as stack:
            with self._tolerantly():
                self.folder.mkdir(parents=True, exist_ok=True)
                stack.enter_context(FileLock(self.folder / ".lock"))
            yield

    def read(self, key: str) -> bytes | None:
        path = self._path(key)
        try:
            content = path.read_bytes()
        except OSError:
            return None
        # TensorRT trusts a plan, and a damaged one can crash it.
        plan = content[_DIGEST_BYTES:]
        if hashlib.sha256(plan).digest() != content[:_DIGEST_BYTES]:
            log.warning("%s is damaged", path)
            return None
        with suppress(OSError):
            path.touch()
        return plan

    def write(self, key: str, plan: bytes) -> None:
        path, partial = self._path(key), self.folder / ".partial"
        with self._tolerantly():
            try:
                partial.write_bytes(hashlib.sha256(plan).digest() + plan)
                partial.replace(path)
            finally:
                partial.unlink(missing_ok=True)

    def discard(self, key: str) -> None:
        with suppress(OSError):
            self._path(key).unlink()

    def prune(self, in_use: list[str]) -> None:
        """Delete the oldest engines, but none in use, which a clock at 1970 makes look oldest."""
        with self._tolerantly():
            others = set(self.folder.glob("*.plan")) - set(map(self._path, in_use))
            newest_first = sorted(others, key=lambda path: -path.stat().st_mtime)
            for path in newest_first[MAX_ENGINES - len(in_use) :]:
                path.unlink()

    @contextmanager
    def building(self, key: str) -> Iterator[None]:
        """Count builds that end the process, or a service would restart into them for ever."""
        marker = self.folder / f"{key}.unfinished"
        unfinished = 0
        with suppress(OSError):
            unfinished = marker.stat().st_size
        if unfinished >= MAX_UNFINISHED:
            raise BackendError(
                f"the process ended during {unfinished} builds; delete {marker} to try again"
            )
        with suppress(OSError):
            marker.write_bytes(b"." * (unfinished + 1))
        try:
            yield
        finally:
            with suppress(OSError):
                marker.unlink()

    def _path(self, key: str) -> Path:
        return self.folder / f"{key}.plan"

    @contextmanager
    def _tolerantly(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            log.warning("engines cannot be kept in %s: %s", self.folder, error)
