"""A loaded bundle, and the steps from pixels to named insects."""

from functools import partial
from pathlib import Path

from trapline.arrays import Boxes, Floats, Pixels
from trapline.bundle import STARTER, load_bundle
from trapline.runners import Backend
from trapline.vision.classify import examine
from trapline.vision.detect import detect
from trapline.vision.framing import Framing, Viewport, Window
from trapline.vision.maps import FrameMaps
from trapline.vision.networks import Networks
from trapline.vision.outline import rectangle
from trapline.vision.teaching.bundles import taught_lessons
from trapline.vision.turn import Turn


class Model:
    """None is the starter bundle, and for `engines`, TensorRT's cache, the user's cache folder."""

    def __init__(
        self, folder: Path | None = None, backend: Backend = "auto", engines: Path | None = None
    ) -> None:
        self.bundle = bundle = load_bundle(folder or STARTER)
        self.manifest = bundle.manifest
        # What the bundle was taught. `examine` gives only the classifier's evidence.
        self.lessons = taught_lessons(bundle)
        self._networks = Networks(bundle, backend, engines)
        self._detector = partial(self._networks.run, "detector")
        self._classifier = partial(self._networks.run, "classifier")

    @property
    def backend(self) -> str:
        """What runs the networks now, with its version."""
        return self._networks.backend

    @property
    def fallback(self) -> str | None:
        """Why they are on the CPU, if they should not be."""
        return self._networks.fallback

    def maps_of(self, pixels: Pixels) -> FrameMaps:
        """Scan all of a photo, without looking for its card."""
        field = Window.of(pixels)
        viewport = Viewport.whole(field, self.manifest.detector)
        return FrameMaps.of(pixels, Framing(viewport, [rectangle(*field)]))

    def detect(
        self,
        scan: Pixels,
        size: tuple[int, int],
        turn: Turn | None = None,
        expected: Boxes | None = None,
    ) -> tuple[Boxes, Floats]:
        threshold = self.manifest.detector.threshold
        return detect(self._detector, scan, threshold, size, turn, expected)

    def examine(self, pixels: Pixels, boxes: Boxes) -> Floats:
        return examine(self._classifier, pixels, boxes, self.manifest)
