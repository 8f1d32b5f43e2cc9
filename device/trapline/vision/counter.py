"""Count the insects on one photo."""

import os
from pathlib import Path

import numpy as np

from trapline.arrays import Pixels
from trapline.runners import Backend
from trapline.text import printable
from trapline.vision.boxes import reading_order
from trapline.vision.classify import decide
from trapline.vision.model import Model
from trapline.vision.photo import as_pixels, enough_memory, read_photo
from trapline.vision.quality import is_thumbnail, judge
from trapline.vision.results import Insect, PhotoCount


class Counter:
    """Load a bundle once, then count any number of photos. None is the starter bundle."""

    def __init__(
        self, model: str | os.PathLike[str] | None = None, backend: Backend = "auto"
    ) -> None:
        self._model = Model(None if model is None else Path(model), backend)
        self.manifest = self._model.manifest

    @enough_memory()
    def count(self, path_or_array: str | os.PathLike[str] | Pixels) -> PhotoCount:
        """Count a file, or an array in OpenCV's BGR order. Raises PhotoError if unreadable."""
        if isinstance(path_or_array, np.ndarray):
            name, pixels = None, as_pixels(path_or_array)
        else:
            name, pixels = printable(path_or_array), read_photo(Path(path_or_array))
        height, width = pixels.shape[:2]
        scan = self._model.maps_of(pixels).scan
        quality = judge(scan, scan.shape[1] / width)
        if quality == "ok":
            boxes, scores = self._model.detect(scan, (width, height))
            boxes = boxes[scores >= self.manifest.detector.threshold]
            if is_thumbnail(width, height, boxes):
                quality = "blurred"
        if quality != "ok":
            return PhotoCount(name, width, height, quality, None, None, [])

        boxes = boxes[reading_order(boxes)]
        evidence = self._model.examine(pixels, boxes)
        insects = [
            Insect.of(box, decide(row, self.manifest))
            for box, row in zip(boxes, evidence, strict=True)
        ]
        return PhotoCount.of(insects, self.manifest.labels, width, height, name)
