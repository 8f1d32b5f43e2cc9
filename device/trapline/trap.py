"""The trap's loop: take a frame, count it, store it, publish it."""

import logging
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from trapline import clock
from trapline.arrays import Pixels
from trapline.cameras import Camera, Frame
from trapline.config import TrapConfig
from trapline.errors import CameraError, PhotoError
from trapline.ledger.alerts import SOURCE_LOST
from trapline.ledger.ledger import Ledger
from trapline.ledger.store import open_store, set_fact
from trapline.model import Model
from trapline.mqtt.messages import Counts
from trapline.mqtt.outbox import Outbox
from trapline.mqtt.publisher import Publisher

log = logging.getLogger(__name__)

POLL_S = 1.0
_IDLE_S = 0.1
OnFrame = Callable[[Pixels, Counts], None]


class Trap:
    def __init__(
        self, state: Path, ledger: Ledger, outbox: Outbox, publisher: Publisher | None
    ) -> None:
        self._state, self._publisher = state, publisher
        self.ledger, self.outbox = ledger, outbox
        self._skipped = 0
        self._camera_trouble: str | None = None
        self._stopping = False

    @property
    def had_failures(self) -> bool:
        refused = self._publisher and self._publisher.refused
        return bool(self._skipped or self._camera_trouble or refused)

    def stop(self) -> None:
        """End after the frame in hand. Safe to call from a signal handler."""
        self._stopping = True

    def run(self, camera: Camera, until_done: bool, on_frame: OnFrame | None = None) -> None:
        while not self._stopping:
            for frame in self._poll(camera):
                self.ledger.answer_requests(self._state)
                self._take(frame, on_frame)
                if self._publisher:
                    self._publisher.pump()
                if self._stopping:
                    return
            if until_done:
                if self._publisher:
                    self._publisher.drain()
                return
            self._wait(POLL_S)

    def _poll(self, camera: Camera) -> Iterable[Frame]:
        """A memory stick or network share that has gone may come back."""
        frames: Iterable[Frame] = ()
        trouble = None
        try:
            frames = camera.poll()
        except CameraError as error:
            trouble = str(error)
            if trouble != self._camera_trouble:
                log.error("the source cannot be read: %s", trouble)
        self._camera_trouble = trouble
        self.ledger.alerts.set(SOURCE_LOST, trouble)
        return frames

    def _wait(self, duration_s: float) -> None:
        deadline = time.monotonic() + duration_s
        while time.monotonic() < deadline and not self._stopping:
            self.ledger.answer_requests(self._state)
            if self._publisher:
                self._publisher.pump(wait_s=_IDLE_S)
            else:
                time.sleep(_IDLE_S)

    def _take(self, frame: Frame, on_frame: OnFrame | None) -> None:
        try:
            digest = frame.digest()
            if original := self.ledger.frames.name_of_copy(frame, digest):
                log.info("%s: the same photo as %s, which is stored", frame.name, original)
                self.ledger.frames.mark_done(frame, f"copy of {original}")
                return
            pixels = frame.read()
            self._check_order(frame)
            counts = self.ledger.record(frame, digest, pixels)
        except PhotoError as error:
            log.error("%s: skipped: %s", frame.name, error)
            # A fault of the disk or the network may pass, so the next run tries again.
            passing = getattr(error.__cause__, "errno", None) is not None
            self.ledger.skip(frame, str(error), for_good=not passing)
            self._skipped += 1
            return
        log.info("%s: %s", frame.name, counts.summary())
        if on_frame:
            on_frame(pixels, counts)

    def _check_order(self, frame: Frame) -> None:
        last = self.ledger.frames.last_time()
        if last and frame.time < last and clock.is_plausible(frame.time):
            raise PhotoError(
                f"taken at {clock.rfc3339(frame.time)}, "
                f"which is older than the last frame ({clock.rfc3339(last)}); "
                "count it with `trapline count`"
            )


@contextmanager
def open_trap(config: TrapConfig) -> Iterator[Trap]:
    model = Model(config.model)
    with ExitStack() as stack:
        db = stack.enter_context(open_store(config.state))
        set_fact(db, "timezone", config.timezone)
        set_fact(db, "trap_id", config.trap_id)
        outbox = Outbox(db, config.trap_id)
        url = config.mqtt.url
        publisher = stack.enter_context(Publisher(outbox, url)) if url else None
        yield Trap(config.state, Ledger(db, outbox, model, config.card), outbox, publisher)
