"""Count the insects on one photo."""

import os
from pathlib import Path

import numpy as np

from trapline.arrays import Boxes, Pixels
from trapline.runners import Backend
from trapline.text import printable
from trapline.vision.boxes import reading_order
from trapline.vision.classify import decide
from trapline.vision.distance import judge_distance
from trapline.vision.framing import Framing, frame_card
from trapline.vision.model import Model
from trapline.vision.outline import corners_of
from trapline.vision.photo import as_pixels, enough_memory, read_photo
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
            name, pixels = None, as_pixels(path_or_array)
        else:
            name, pixels = printable(path_or_array), read_photo(Path(path_or_array))
        (height, width), manifest = pixels.shape[:2], self.manifest
        quality, boxes, framing = find_insects(self._model, pixels)
        card = None if quality in ("no_card", "blocked", "dark") else corners_of(framing.outline)
        if quality not in ("ok", "no_colour"):
            return PhotoCount(name, width, height, quality, None, None, [], card)

        evidence = self._model.examine(pixels, boxes)
        names = [decide(row, manifest) for row in evidence]
        if quality == "no_colour":
            insects = [
                Insect.of(box, one.withheld()) for box, one in zip(boxes, names, strict=True)
            ]
            return PhotoCount(name, width, height, quality, None, len(insects), insects, card)
        lessons = self._lessons
        proposals = lessons.propose(describe(pixels, boxes)) if lessons else [None] * len(boxes)
        insects = [
            Insect.of(box, *with_proposal(one, proposal))
            for box, one, proposal in zip(boxes, names, proposals, strict=True)
        ]
        return PhotoCount.of(insects, self.labels, width, height, name, card)


def find_insects(model: Model, pixels: Pixels) -> tuple[Quality, Boxes, Framing]:
    """Return a photo's quality, the boxes on its cards in its own pixels, and its framing."""
    framing = frame_card(pixels, model.manifest.detector)
    scan, window = framing.viewport.scan(pixels), framing.viewport.window
    quality = judge_view(scan, framing, model.manifest)
    if quality not in ("ok", "no_colour"):
        return quality, np.zeros((0, 4)), framing
    boxes, scores = model.detect(scan, window.size)
    boxes = boxes[(scores >= model.manifest.detector.threshold) & framing.on_card(boxes)]
    if (distance := judge_distance(scan, framing, boxes)) != "ok":
        quality = distance
    return quality, boxes[reading_order(boxes)] + window[:2] * 2, framing
