"""Count the insects on one photo."""

import os
from pathlib import Path

import numpy as np

from trapline.arrays import Boxes, Pixels
from trapline.runners import Backend
from trapline.text import printable
from trapline.vision.boxes import reading_order
from trapline.vision.classify import decide
from trapline.vision.closer import closer_viewport
from trapline.vision.distance import judge_distance
from trapline.vision.framing import FramedPhoto, Framing, frame_card, read_framed
from trapline.vision.model import Model
from trapline.vision.outline import corners_of
from trapline.vision.photo import Photo, as_pixels, enough_memory
from trapline.vision.quality import judge_view
from trapline.vision.results import Insect, PhotoCount, Quality
from trapline.vision.teaching.features import describe
from trapline.vision.teaching.lessons import with_proposal


class Counter:
    """Load a bundle once, then count any number of photos. None is the starter bundle."""

    def __init__(
        self, model: str | os.PathLike[str] | None = None, backend: Backend = "auto"
    ) -> None:
        self._model = Model(None if model is None else Path(model), backend)
        self.manifest = self._model.manifest
        self._lessons = self._model.lessons
        taught = [one.label for one in self._lessons.counted] if self._lessons else []
        # The keys of every photo's counts.
        self.labels = list(dict.fromkeys([*self.manifest.labels, *taught]))

    @enough_memory()
    def count(self, path_or_array: str | os.PathLike[str] | Pixels) -> PhotoCount:
        """Count a file, or an array in OpenCV's BGR order. Raises PhotoError if unreadable."""
        if isinstance(path_or_array, np.ndarray):
            photo = Photo.of(as_pixels(path_or_array))
            framed = FramedPhoto(photo, frame_card(photo, self.manifest.detector))
            return self.count_framed(framed)[0]
        return self.count_framed(self.read(Path(path_or_array)), printable(path_or_array))[0]

    @enough_memory()
    def read(self, path: Path) -> FramedPhoto:
        """Decode a file and find its card. Another thread may count meanwhile."""
        # Taught species were learned from crops at full size.
        may_halve = self.manifest.half_size_photos and not self._lessons
        return read_framed(path, self.manifest.detector, may_halve)

    @enough_memory()
    def count_framed(
        self, framed: FramedPhoto, name: str | None = None
    ) -> tuple[PhotoCount, FramedPhoto]:
        """Also return how the photo was scanned in the end, which is finer for a large card."""
        quality, boxes, framed = _find(self._model, *framed)
        return self._name(name, quality, boxes, *framed), framed

    def _name(
        self, name: str | None, quality: Quality, boxes: Boxes, photo: Photo, framing: Framing
    ) -> PhotoCount:
        (width, height), manifest = photo.size, self.manifest
        card = None if quality in ("no_card", "blocked", "dark") else corners_of(framing.outline)
        if quality not in ("ok", "no_colour"):
            return PhotoCount(name, width, height, quality, None, None, [], card)

        evidence = self._model.examine(photo.pixels, photo.in_pixels(boxes))
        names = [decide(row, manifest) for row in evidence]
        if quality == "no_colour":
            insects = [
                Insect.of(box, one.withheld()) for box, one in zip(boxes, names, strict=True)
            ]
            return PhotoCount(name, width, height, quality, None, len(insects), insects, card)
        lessons = self._lessons
        proposals = (
            lessons.propose(describe(photo.pixels, boxes)) if lessons else [None] * len(boxes)
        )
        insects = [
            Insect.of(box, *with_proposal(one, proposal))
            for box, one, proposal in zip(boxes, names, proposals, strict=True)
        ]
        return PhotoCount.of(insects, self.labels, width, height, name, card)


def find_insects(model: Model, pixels: Pixels) -> tuple[Quality, Boxes]:
    """Return a photo's quality, and the boxes on its cards in its own pixels."""
    return _find(model, Photo.of(pixels), frame_card(pixels, model.manifest.detector))[:2]


def _find(model: Model, photo: Photo, framing: Framing) -> tuple[Quality, Boxes, FramedPhoto]:
    """The photo is decoded again if a closer look needs all its pixels."""
    scan, window = framing.viewport.scan(photo), framing.viewport.window
    quality = judge_view(scan, framing, model.manifest)
    if quality not in ("ok", "no_colour"):
        return quality, np.zeros((0, 4)), FramedPhoto(photo, framing)
    boxes, with_doubtful = _detect(model, scan, framing)
    if (distance := judge_distance(scan, framing, boxes)) != "ok":
        quality = distance
    elif closer := closer_viewport(framing.viewport, with_doubtful):
        photo, framing = closer.fine_enough(photo), Framing(closer, framing.outlines)
        boxes = _detect(model, closer.scan(photo), framing)[0]
    return quality, boxes[reading_order(boxes)] + window[:2] * 2, FramedPhoto(photo, framing)


def _detect(model: Model, scan: Pixels, framing: Framing) -> tuple[Boxes, Boxes]:
    """Return the boxes on the card that count, and those together with the doubtful ones."""
    boxes, scores = model.detect(scan, framing.viewport.window.size)
    on_card = framing.on_card(boxes)
    return boxes[on_card & (scores >= model.manifest.detector.threshold)], boxes[on_card]
