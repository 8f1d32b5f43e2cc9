"""A loaded bundle, and the steps from pixels to named insects."""

from pathlib import Path

import numpy as np

from trapline.arrays import Boxes, Floats, Pixels
from trapline.bundle import CLASSIFIER, DETECTOR, STARTER, load_bundle
from trapline.errors import BundleError
from trapline.runners.onnx_runtime import OnnxRunner
from trapline.vision.classify import examine
from trapline.vision.detect import detect
from trapline.vision.look import Look
from trapline.vision.scale import on_grid, scan_scale
from trapline.vision.turn import Turn


class Model:
    """None is the starter bundle."""

    def __init__(self, folder: Path | None = None) -> None:
        bundle = load_bundle(folder or STARTER)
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

    def map_scale(self, width: int, height: int) -> float:
        spec = self.manifest.detector
        return scan_scale(width, height, spec.scan_megapixels, spec.min_scale) / 2

    def look(self, pixels: Pixels) -> Look:
        scale = self.map_scale(pixels.shape[1], pixels.shape[0])
        return Look(pixels, on_grid(pixels, 2 * scale), scale)

    def detect(
        self, scan: Pixels, size: tuple[int, int], turn: Turn | None = None
    ) -> tuple[Boxes, Floats]:
        return detect(self._detector, scan, self.manifest.detector.threshold, size, turn)

    def examine(self, pixels: Pixels, boxes: Boxes) -> Floats:
        return examine(self._classifier, pixels, boxes, self.manifest)
