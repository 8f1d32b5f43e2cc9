"""Hold another way of running a network to the answers of its FP32 graph on the CPU."""

from typing import NamedTuple

import numpy as np

from trapline.arrays import Floats, Pixels
from trapline.bundle import Manifest, Network, Precision
from trapline.runners import Runner
from trapline.simulator.card import draw_card
from trapline.vision.crop import crop
from trapline.vision.detect import TILE_PX
from trapline.vision.scale import GRID_PX
from trapline.vision.vote import BATCH, ROUND_VIEWS

Shape = tuple[int, ...]

# The largest differences allowed, a few times those that rounding to FP16 makes.
TOLERANCE = {"scores": 0.05, "boxes": 0.45, "logits": 0.4}
INT8_SLACK = 10
# Anchors that score less draw boxes that nothing uses.
_SEEN_SCORE = 0.2
_INSECTS = dict.fromkeys(("whitefly", "macrolophus", "nesidiocoris", "fly"), BATCH // 2)


class Profile(NamedTuple):
    """The shapes of the batches that a network is given."""

    smallest: Shape
    usual: Shape
    largest: Shape


def profile_of(network: Network, manifest: Manifest) -> Profile:
    if network == "detector":
        return Profile(*((1, side, side, 3) for side in (GRID_PX, 1024, TILE_PX)))
    side = manifest.classifier.crop_px
    return Profile(*((count, side, side, 3) for count in (1, ROUND_VIEWS, BATCH)))


class Probe:
    """Drawn insects, in the largest batch, the smallest and one between."""

    def __init__(self, network: Network, manifest: Manifest, reference: Runner) -> None:
        self._network, self.profile = network, profile_of(network, manifest)
        card = draw_card(_INSECTS, seed=0, size=(TILE_PX, TILE_PX))
        self.batches: list[Pixels]
        if network == "detector":
            tile = card.pixels[None]
            self.batches = [tile, tile[:, :GRID_PX, :GRID_PX], tile[:, :224, :416]]
        else:
            side, margin = manifest.classifier.crop_px, manifest.classifier.crop_margin
            boxes = [
                np.tile([one.x, one.y], 2) + one.length_px / 2 * np.array([-1, -1, 1, 1])
                for one in card.insects[::2]
            ]
            crops = np.stack([crop(card.pixels, box, side, margin) for box in boxes])
            self.batches = [crops, crops[-1:], crops[1:6]]
        self._expected = [reference(batch) for batch in self.batches]

    def mismatch(self, runner: Runner, precision: Precision) -> str | None:
        """Say how a runner's answers differ, if by more than its precision explains."""
        slack = INT8_SLACK if precision == "int8" else 1
        for batch, expected in zip(self.batches, self._expected, strict=True):
            actual = runner(batch)
            if actual.shape != expected.shape:
                return f"its output has the shape {actual.shape}, not {expected.shape}"
            for what, errors in self._errors(actual, expected).items():
                worst, limit = errors.max(initial=0), TOLERANCE[what] * slack
                # Written so that NaN fails too.
                if not worst <= limit:
                    return f"its {what} are up to {worst:.3g} off, and the limit is {limit:g}"
        return None

    def _errors(self, actual: Floats, expected: Floats) -> dict[str, Floats]:
        errors = np.abs(actual - expected)
        if self._network == "classifier":
            return {"logits": errors}
        return {"scores": errors[0, 4], "boxes": errors[0, :4][:, expected[0, 4] >= _SEEN_SCORE]}
