"""Count the insects on one photo."""

import os
from pathlib import Path

import numpy as np

from trapline.arrays import Pixels
from trapline.bundle import CLASSIFIER, DETECTOR, STARTER, load_bundle
from trapline.errors import BundleError
from trapline.runners.onnx_runtime import OnnxRunner
from trapline.text import printable
from trapline.vision.classify import decide, examine
from trapline.vision.detect import detect
from trapline.vision.photo import as_pixels, read_photo
from trapline.vision.quality import is_thumbnail, judge
from trapline.vision.results import PhotoCount
from trapline.vision.scale import to_scan


class Counter:
    """Load a bundle once, then count any number of photos. None is the starter bundle."""

    def __init__(self, model: str | os.PathLike[str] | None = None) -> None:
        bundle = load_bundle(STARTER if model is None else Path(model))
        self.manifest = bundle.manifest
        self._detector = OnnxRunner(bundle.folder / DETECTOR)
        self._classifier = OnnxRunner(bundle.folder / CLASSIFIER)
        # Names that do not line up with the outputs would go to the wrong insects.
        side, listed = self.manifest.classifier.crop_px, len(self.manifest.species)
        outputs = self._classifier(np.zeros((1, side, side, 3), np.uint8)).shape[-1]
        if outputs != listed:
            raise BundleError(
                f"{bundle.folder} lists {listed} species, but its model has {outputs}"
            )

    def count(self, path_or_array: str | os.PathLike[str] | Pixels) -> PhotoCount:
        """Count a file, or an array in OpenCV's BGR order. Raises PhotoError if unreadable."""
        if isinstance(path_or_array, np.ndarray):
            name, pixels = None, as_pixels(path_or_array)
        else:
            name, pixels = printable(path_or_array), read_photo(Path(path_or_array))
        height, width = pixels.shape[:2]
        spec = self.manifest.detector
        scan = to_scan(pixels, spec.scan_megapixels, spec.min_scale)
        quality = judge(scan, scan.shape[1] / width)
        if quality == "ok":
            boxes, _ = detect(self._detector, scan, spec.threshold, (width, height))
            if is_thumbnail(width, height, boxes):
                quality = "blurred"
        if quality != "ok":
            return PhotoCount(name, width, height, quality, None, None, [])

        boxes = boxes[np.lexsort((boxes[:, 0], boxes[:, 1]))]
        evidence = examine(self._classifier, pixels, boxes, self.manifest)
        insects = [decide(*pair, self.manifest) for pair in zip(boxes, evidence, strict=True)]
        labels = [insect.label for insect in insects]
        counts = {label: labels.count(label) for label in self.manifest.labels}
        return PhotoCount(name, width, height, quality, counts, labels.count(None), insects)
