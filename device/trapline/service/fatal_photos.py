"""Find the photo that kills the trap's process, and never blame one for a power cut.

Each try at a photo leaves a mark, which only the death of the process leaves behind. The marks
cannot tell the kernel's OOM killer from `kill -9`, so a suspect is counted in a second process.
If that one dies while the trap lives, the photo is the cause.
"""

import hashlib
import multiprocessing
import signal
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from trapline.arrays import Pixels
from trapline.cameras import Frame
from trapline.config import TrapConfig
from trapline.errors import PhotoError
from trapline.service.bundle_store import chosen_bundle
from trapline.vision.counter import Counter

_TRIED, _PASSED = "t", "p"
_TRIES_A_TRIAL = 3
# A photo that passes this many trials, and kills the trap right after each, is fatal after all.
_MAX_PASSES = 3
_TRIAL_S = 900.0


class FatalPhotos:
    def __init__(self, config: TrapConfig, keep_alive: Callable[[], None]) -> None:
        self._config, self._keep_alive = config, keep_alive
        self._folder = config.state / "tries"

    @contextmanager
    def guard(self, frame: Frame) -> Iterator[None]:
        """Mark a try at a photo, or raise PhotoError if it is what ended the earlier ones."""
        path = self._folder / hashlib.sha256(ascii(frame.version).encode()).hexdigest()
        try:
            marks = self._mark(path, _TRIED)
            if marks.count(_PASSED) >= _MAX_PASSES:
                raise PhotoError("the trap died each time that it counted this photo")
            if marks and marks.count(_TRIED) % _TRIES_A_TRIAL == 0:
                self._try_apart(frame)
                self._mark(path, _PASSED)
            yield
        finally:
            with suppress(OSError):
                path.unlink()

    def _mark(self, path: Path, mark: str) -> str:
        """Add a mark, and return all of them. It is not synced: a power cut may as well lose it."""
        with suppress(OSError):
            self._folder.mkdir(exist_ok=True)
            with path.open("a+", encoding="latin-1") as file:
                file.write(mark)
                file.seek(0)
                return file.read()
        return ""

    def _try_apart(self, frame: Frame) -> None:
        context = multiprocessing.get_context("spawn")
        trial = context.Process(target=_count, args=(self._config, frame.read), daemon=True)
        trial.start()
        give_up_s = time.monotonic() + _TRIAL_S
        while (status := trial.exitcode) is None:
            if time.monotonic() > give_up_s:
                trial.kill()
                raise PhotoError(f"counting it does not end in {_TRIAL_S / 60:g} minutes")
            self._keep_alive()
            trial.join(0.5)
        # Ctrl-C and a shutdown reach both processes.
        if status < 0 and -status not in (signal.SIGINT, signal.SIGTERM):
            raise PhotoError(
                f"counting it kills the process ({signal.strsignal(-status)}); "
                "it may be too large for this machine's memory"
            )


def _count(config: TrapConfig, read: Callable[[], Pixels]) -> None:
    # Asks Linux to kill this process, and not the trap, when memory runs out.
    with suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("1000")
    # The trap meets any mere error itself, and reports it.
    with suppress(Exception):
        Counter(chosen_bundle(config), "cpu").count(read())
