"""The pictures that the page shows. They are encoded when asked for, not when taken."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import simplejpeg

from trapline.arrays import Pixels
from trapline.bundle import Manifest
from trapline.config import TrapConfig
from trapline.history.files import KeptPhoto
from trapline.packing import pack, unpack
from trapline.service.checks import Check, picture_checks
from trapline.small_jpegs import small_jpeg
from trapline.vision.crop import cut_square
from trapline.vision.framing import Window
from trapline.vision.scale import resize

# Phones draw nothing much larger.
_FULL_PX = 6000
_OVERVIEW_PX, _OVERVIEW_BYTES = 1400, 400_000
_LIVE_PX, _DETAIL_PX = 900, 400


@dataclass(frozen=True)
class Layout:
    """Where the catches lie in a usable photo."""

    card_id: str
    time: str
    size: tuple[int, int]
    places: dict[str, list[float]]


@dataclass
class CardPhoto:
    layout: Layout
    # None for one that was saved, which has only its full JPEG.
    pixels: Pixels | None
    _jpegs: dict[bool, bytes] = field(default_factory=dict)
    # Gives the pixels at full size, as `pixels` may have been decoded at half of it.
    whole: Callable[[], Pixels] | None = None

    def jpeg(self, full: bool) -> bytes:
        if full not in self._jpegs:
            if self.pixels is None:
                self.pixels = simplejpeg.decode_jpeg(
                    self._jpegs[True], "BGR", min_width=_OVERVIEW_PX, min_height=1
                )
            pixels = self.whole() if full and self.whole else self.pixels
            pixels = _shrunk(pixels, _FULL_PX if full else _OVERVIEW_PX)
            self._jpegs[full] = small_jpeg(pixels, 85, None if full else _OVERVIEW_BYTES)
        return self._jpegs[full]

    def piece(self, x: float, y: float, side: float) -> Pixels:
        """Cut a square out, at the largest size that is kept of the photo."""
        pixels = self.whole() if self.whole else self.pixels
        if pixels is None or pixels.shape[1] != self.layout.size[0]:
            pixels = simplejpeg.decode_jpeg(self._jpegs[True], "BGR")
        scale = pixels.shape[1] / self.layout.size[0]
        return cut_square(pixels, x * scale, y * scale, side * scale)

    def packed(self) -> bytes:
        places = self.layout.places
        return pack(
            **{name: getattr(self.layout, name) for name in ("card_id", "time", "size")},
            ids=list(places),
            boxes=list(places.values()),
            jpeg=np.frombuffer(self.jpeg(full=True), np.uint8),
        )

    @classmethod
    def load(cls, path: Path) -> "CardPhoto":
        saved = unpack(path.read_bytes())
        places = dict(zip(saved["ids"].tolist(), saved["boxes"].tolist(), strict=True))
        width, height = saved["size"].tolist()
        layout = Layout(str(saved["card_id"]), str(saved["time"]), (width, height), places)
        return cls(layout, None, {True: saved["jpeg"].tobytes()})

    @classmethod
    def of_kept(cls, card_id: str, kept: KeptPhoto) -> "CardPhoto":
        """Put a photo of the history, which shows only the card's window, in its place on grey."""
        part, places = simplejpeg.decode_jpeg(kept.jpeg, "BGR"), kept.places
        scale = min(part.shape[1] / kept.window.size[0], _FULL_PX / max(kept.size))
        width, height, *corners = (round(scale * px) for px in (*kept.size, *kept.window))
        pixels, window = np.full((height, width, 3), 221, np.uint8), Window(*corners)
        window.cut(pixels)[:] = resize(part, *window.size)
        rows = zip(places.ids, places.boxes.tolist(), places.on_card, strict=True)
        boxes = {catch_id: box for catch_id, box, is_on_card in rows if is_on_card}
        layout = Layout(card_id, kept.time, kept.size, boxes)
        return cls(layout, None, {True: small_jpeg(pixels, 85)})


@dataclass(frozen=True)
class View:
    """What the camera sees, and how well."""

    checks: list[Check]
    focus: float | None = None
    time: str | None = None
    # JPEGs of the part that is counted, and of its middle at full size.
    picture: bytes | None = None
    detail: bytes | None = None


def view_of(config: TrapConfig, manifest: Manifest, name: str, time: str, pixels: Pixels) -> View:
    part = Window.of(pixels, config.camera.roi).cut(pixels)
    middle = cut_square(part, part.shape[1] / 2, part.shape[0] / 2, _DETAIL_PX)
    checks, focus = picture_checks(config, manifest, name, pixels)
    picture = small_jpeg(_shrunk(part, _LIVE_PX), 70)
    return View(checks, focus, time, picture, small_jpeg(middle, 85))


def _shrunk(pixels: Pixels, side_px: int) -> Pixels:
    scale = side_px / max(pixels.shape)
    height, width = (max(1, round(side * scale)) for side in pixels.shape[:2])
    return resize(pixels, width, height) if scale < 1 else pixels
