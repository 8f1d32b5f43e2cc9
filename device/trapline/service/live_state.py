"""What the page can learn only from the running trap, since the store does not hold it.

The trap's loop only assigns to it. The work is done in the thread of whoever asks.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from trapline import clock
from trapline.arrays import Pixels
from trapline.cameras import Frame
from trapline.cameras.live import LiveCamera
from trapline.config import TrapConfig
from trapline.errors import TraplineError
from trapline.messages.kinds import Counts
from trapline.service.checks import Check, chosen_manifest, model_checks, no_picture_checks, sample
from trapline.service.pictures import CardPhoto, Layout, View, view_of
from trapline.service.saved_photo import saved_photo
from trapline.vision.model import Model
from trapline.vision.photo import Photo


@dataclass(frozen=True)
class Status:
    # None for a source of files.
    next_capture: str | None
    # Why the broker cannot be reached.
    outage: str | None
    # Empty while the model loads.
    model_checks: list[Check]


class _Picture(NamedTuple):
    name: str
    time: str
    photo: Photo


class LiveState:
    def __init__(self, config: TrapConfig) -> None:
        self._config = config
        self.camera: LiveCamera | None = None
        self.model: Model | None = None
        self.outage: str | None = None
        self.camera_trouble: str | None = None
        self._latest: _Picture | None = None
        self._view: View | None = None
        # Of this run, and of the last one.
        self._photo: CardPhoto | None = None
        self._saved_photo: CardPhoto | None = None

    def show(
        self,
        frame: Frame,
        photo: Photo,
        counts: Counts,
        places: Callable[[], dict[str, list[float]]],
    ) -> None:
        time = clock.rfc3339(frame.time)
        self._latest = _Picture(frame.name, time, photo)
        if counts.quality == "ok" and counts.card_id:
            layout = Layout(counts.card_id, time, photo.size, places())
            self._photo = CardPhoto(layout, photo.pixels, whole=photo.whole)
            self._saved_photo = None

    def pixels(self) -> Pixels | None:
        """Return the latest picture, usable or not."""
        return self._latest.photo.pixels if self._latest else None

    def drop_latest(self) -> None:
        """Free the last picture before a capture, so that at most two are held at a time."""
        self._latest = None

    def unsaved_photo(self) -> bytes | None:
        return self._photo.packed() if self._photo else None

    def status(self) -> Status:
        return Status(
            clock.rfc3339(self.camera.schedule.next_capture()) if self.camera else None,
            self.outage,
            list(model_checks(self.model)) if self.model else [],
        )

    def layout(self) -> Layout | None:
        photo = self._card_photo()
        return photo.layout if photo else None

    def photo(self, time: str, full: bool) -> bytes | None:
        """Return the card's photo as a JPEG, or None if a later one has replaced it."""
        photo = self._card_photo()
        return photo.jpeg(full) if photo and photo.layout.time == time else None

    def piece_of_photo(self, x: float, y: float, side: float) -> Pixels | None:
        photo = self._card_photo()
        return photo.piece(x, y, side) if photo else None

    def view(self) -> View | None:
        """Return the live view, or None until it begins. A camera sends while this is called."""
        trouble = self.camera_trouble
        if self.camera:
            self.camera.viewfinder.watch(self._show_live)
            trouble = self.camera.viewfinder.trouble or trouble
        elif self._latest is None and not trouble:
            try:
                name, pixels = sample(self._config)
                self._latest = _Picture(name, "", Photo.of(pixels))
            except TraplineError as error:
                trouble = str(error)
        if trouble:
            return View(no_picture_checks(self._config, trouble))
        if (latest := self._latest) and (self._view is None or self._view.time != latest.time):
            manifest = self.model.manifest if self.model else chosen_manifest(self._config)
            self._view = view_of(self._config, manifest, *latest[:2], latest.photo.whole())
        return self._view

    def _show_live(self, pixels: Pixels) -> None:
        self._latest = _Picture("live", clock.rfc3339(clock.now()), Photo.of(pixels))
        self.camera_trouble = None

    def _card_photo(self) -> CardPhoto | None:
        if not (self._photo or self._saved_photo):
            self._saved_photo = saved_photo(self._config.state)
        return self._photo or self._saved_photo
