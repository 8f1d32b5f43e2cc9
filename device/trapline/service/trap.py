"""The trap's loop: take a frame, count it, store it, publish it."""

import logging
import sqlite3
import time
from collections.abc import Callable
from contextlib import nullcontext, suppress
from datetime import datetime

from sqlite_utils import Database

from trapline import clock
from trapline.alerts.rules import AlertRules
from trapline.arrays import Pixels
from trapline.cameras import Camera, Frame
from trapline.cameras.folder import FolderCamera
from trapline.cameras.live import LiveCamera
from trapline.config import TrapConfig
from trapline.errors import CameraError, PhotoError, PhotoMemoryError, TraplineError
from trapline.ledger.admission import Admission
from trapline.ledger.alerts import Alerts
from trapline.ledger.ledger import Ledger
from trapline.ledger.requests import waiting_requests
from trapline.memory import give_memory_back
from trapline.messages import conditions
from trapline.messages.command import Command
from trapline.messages.kinds import Counts, Health
from trapline.mqtt.commands import Actions
from trapline.notifications.targets import Target
from trapline.service.alert_sender import AlertSender
from trapline.service.clock_watch import ClockWatch
from trapline.service.fatal_photos import FatalPhotos
from trapline.service.health import machine_health
from trapline.service.live_state import LiveState
from trapline.service.loader import Loader
from trapline.service.pace import NAP_S, Pace
from trapline.service.recovery import write_bookmark
from trapline.service.storage import Storage
from trapline.service.systemd import Notifier
from trapline.service.teacher import Teacher
from trapline.service.uplink import Uplink
from trapline.store.frames import distrust_live, is_done, last_live_time
from trapline.store.outbox import Outbox
from trapline.store.species import roles
from trapline.vision.model import Model
from trapline.vision.photo import Photo, enough_memory

log = logging.getLogger(__name__)

_TIDY_S = 30.0
OnFrame = Callable[[Pixels, Counts], None]


class Trap:
    def __init__(
        self,
        config: TrapConfig,
        db: Database,
        outbox: Outbox,
        uplink: Uplink | None,
        targets: list[Target],
    ) -> None:
        self._config, self._db, self._uplink = config, db, uplink
        self.outbox, self._admission, self.alerts = outbox, Admission(db), Alerts(db, outbox)
        self.ledger = Ledger(db, outbox, config, AlertRules(db, self.alerts, config))
        self._storage = Storage(config.state, db, outbox, config.storage)
        self._clock, self._systemd = ClockWatch(last_live_time(db), config.state), Notifier()
        self._loader, self.live_state = Loader(config), LiveState(config)
        self._fatal_photos = FatalPhotos(config, self._systemd.feed_watchdog)
        self._teacher = Teacher(config.state, db, self.ledger, self.alerts)
        self.alert_sender = AlertSender(config, db, self.alerts, targets, self.live_state.pixels)
        self._model: Model | None = None
        self._live: LiveCamera | None = None
        self._last_frame: tuple[datetime, float] | None = None
        self._camera_trouble: str | None = None
        self._skipped, self._stopping, self._tidy_s = 0, False, 0.0

    @property
    def had_failures(self) -> bool:
        refused = self._uplink and self._uplink.publisher.was_refused
        return bool(self._skipped or self._camera_trouble or refused)

    def is_done(self, version: str) -> bool:
        return is_done(self._db, version)

    def stop(self) -> None:
        """End after the frame in hand. Safe to call from a signal handler."""
        self._stopping = True

    def run(self, camera: Camera, until_done: bool, on_frame: OnFrame | None = None) -> None:
        self._live = self.live_state.camera = camera if isinstance(camera, LiveCamera) else None
        try:
            self._loop(camera, until_done, on_frame)
        finally:
            self._teacher.close()
            if self._live:
                self._live.viewfinder.close()
        # Only now, since encoding a photo takes longer than counting a quiet one.
        with suppress(OSError, PhotoMemoryError), enough_memory():
            if packed := self.live_state.unsaved_photo():
                self._storage.keep_last_photo(packed)

    def _loop(self, camera: Camera, until_done: bool, on_frame: OnFrame | None) -> None:
        self._systemd.send("READY=1")
        # What was taught while the trap was off is learned before the first frame is named.
        while (self._model is None or self._teacher.is_behind) and not self._stopping:
            self._between_frames(wait_s=0.01)
        pace = Pace()
        while not self._stopping:
            if camera.is_due():
                self._poll(camera, on_frame)
            if until_done and not self._stopping:
                self._between_frames()
                if self._uplink:
                    self._uplink.drain()
                self.alert_sender.drain(lambda: self._stopping)
                return
            if self._live:
                self._live.viewfinder.update()
            self._between_frames(NAP_S)
            pace.rest(self._db.conn.total_changes, lambda: self._is_called(camera))

    def _is_called(self, camera: Camera) -> bool:
        """Say, at next to no cost, whether anything should not wait for the loop's next round."""
        return bool(
            self._stopping
            or camera.is_due()
            or waiting_requests(self._config.state)
            or (self._live and self._live.viewfinder.is_wanted)
            or (self._uplink and self._uplink.publisher.has_news)
        )

    def health(self) -> Health:
        health = machine_health(self._config)
        health.stored_mb = round(self._storage.used_mb)
        health.outbox_depth, health.last_seq = self.outbox.depth(), self.outbox.last_seq()
        health.alert_details, health.roles = self.alerts.details(), dict(roles(self._db))
        health.alerts = list(health.alert_details)
        health.camera = "lost" if self._camera_trouble else "ok" if self._last_frame else "waiting"
        if self._last_frame:
            taken, health.frame_s = self._last_frame
            health.last_frame = clock.rfc3339(taken)
        if self._live:
            health.next_capture = clock.rfc3339(self._live.schedule.next_capture())
            health.interval_s = self._config.camera.interval_s
            health.active_minutes = self._config.camera.hours
        if self._model:
            health.versions["model"] = self._model.manifest.model_id
            health.backend, health.fallback = self._model.backend, self._model.fallback
        return health

    def _between_frames(self, wait_s: float = 0) -> None:
        """Do the work between frames: clock, disk, model, requests, lessons and broker."""
        self._systemd.feed_watchdog()
        self._storage.check_store()
        fault = self._clock.fault()
        if wrong_span := self._clock.take_wrong_span():
            distrust_live(self._db, wrong_span)
        self.outbox.clock_trusted = fault is None
        if self._live:
            self._live.schedule.clock_trusted = fault is None
        self.alerts.set(conditions.CLOCK_WRONG, fault)
        if time.monotonic() >= self._tidy_s:
            self._tidy()
        self._update_model()
        was_asked = self.ledger.answer_requests()
        has_learned = self._model is not None and self._teacher.poll()
        if (was_asked or has_learned) and self._uplink:
            self._uplink.announce_species(self._config)
        self.alert_sender.pump(is_idle=wait_s > 0)
        if self._uplink:
            actions = {
                "capture": self._capture_now,
                "new_card": lambda _: (self.ledger.declare_card(), None),
            }
            allowed: Actions = {name: actions[name] for name in self._config.mqtt.commands}
            self._uplink.exchange(allowed, self.health, wait_s)
            self.live_state.outage = self._uplink.publisher.outage
        else:
            time.sleep(wait_s)

    def _tidy(self) -> None:
        self._tidy_s = time.monotonic() + _TIDY_S
        self.alerts.set(conditions.DISK_LOW, self._storage.tidy())

    def _update_model(self) -> None:
        try:
            if model := self._loader.poll():
                log.info("the model is %s, on %s", model.manifest.model_id, model.backend)
                self._model = self.live_state.model = model
                self.ledger.use(model)
                if self._uplink:
                    self._uplink.announce_species(self._config)
                self.alerts.set(conditions.MODEL_FAILED, None)
                # Loading takes twice the memory that the model keeps.
                give_memory_back()
        except TraplineError as error:
            if self._model is None:
                raise
            self.alerts.set(conditions.MODEL_FAILED, f"{error}; the last model stays in use")
        if self._model:
            self.alerts.set(conditions.CPU_FALLBACK, self._model.fallback)

    def _capture_now(self, _: Command) -> tuple[str, None]:
        if self._live is None:
            raise TraplineError("this trap reads files, and has no camera to ask")
        self._live.schedule.make_due()
        return "a capture follows", None

    def _poll(self, camera: Camera, on_frame: OnFrame | None) -> None:
        """Count the camera's new frames. A lost source only raises an alert, as it may return."""
        if self._live:
            self.live_state.drop_latest()
        try:
            frames, self._camera_trouble = camera.poll(), None
        except CameraError as error:
            frames, self._camera_trouble = (), str(error)
        self.alerts.set(conditions.SOURCE_LOST, self._camera_trouble)
        self.live_state.camera_trouble = self._camera_trouble
        for frame in frames:
            self._between_frames()
            if self._stopping and not self._live:
                return
            self._handle_frame(camera, frame, on_frame)
        if self._live:
            log.info("the next capture is at %s", clock.rfc3339(self._live.schedule.next_capture()))

    def _count(self, frame: Frame) -> tuple[Photo, Counts] | None:
        """Record a frame, or return None if it was counted before."""
        try:
            with enough_memory():
                if (digest := self._admission.admit(frame)) is None:
                    return None
                self._admission.check_order(frame)
                photo = self.ledger.read(frame)
                return photo, self.ledger.record(frame, digest, photo)
        except (TraplineError, sqlite3.Error, OSError):
            raise
        except Exception as error:
            # A restart gives a live camera a new frame, but would meet a file again.
            if self._live:
                raise
            log.exception("%s met a bug", frame.name)
            raise PhotoError(f"a bug ({type(error).__name__}); see the trap's log") from error

    def _handle_frame(self, camera: Camera, frame: Frame, on_frame: OnFrame | None) -> None:
        started_s, is_file = time.monotonic(), isinstance(camera, FolderCamera)
        try:
            with self._fatal_photos.guard(frame) if is_file else nullcontext():
                counted = self._count(frame)
        except PhotoError as error:
            # With nothing waiting behind it, a restart loses nothing and gives memory back.
            if self._live and isinstance(error, PhotoMemoryError):
                raise
            log.error("%s: skipped: %s", frame.name, error)
            # A fault of the disk, the network or the memory may pass, so it is offered again.
            passing = getattr(error.__cause__, "errno", None) or isinstance(error, PhotoMemoryError)
            self.ledger.skip(frame, str(error), for_good=not passing)
            self._skipped += 1
            return
        if counted is None:
            return
        photo, counts = counted
        self._last_frame = frame.time, round(time.monotonic() - started_s, 3)
        log.info("%s: %s", frame.name, counts.summary())
        is_kept = self._live and counts.quality not in ("dark", "frozen")
        if is_kept and (jpeg := self._storage.keep_photo(frame.name, photo.pixels)):
            photo = photo.with_jpeg(jpeg)
        self.live_state.show(frame, photo.lightened(), counts, self.ledger.places)
        if sight := self.ledger.take_sight():
            self._storage.keep_moment(*sight)
        if counts.quality == "ok":
            write_bookmark(self._config.state, frame, self.ledger.was_trusted)
        if self._live and counts.quality != "ok":
            self._live.remeter()
        # A card that is far out of focus shows nothing, and so passes for a covered lens.
        if self._live and counts.quality in (
            "blurred",
            "blocked",
            "fogged",
            "no_card",
            "unrecognised",
        ):
            self._live.refocus()
        self._tidy()
        if on_frame:
            on_frame(photo.pixels, counts)
