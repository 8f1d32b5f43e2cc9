"""Hold another way of running a network to the answers of its FP32 graph on the CPU."""

from typing import NamedTuple

import numpy as np

from trapline.arrays import Floats, Pixels
from trapline.bundle import Network, Precision
from trapline.runners import Runner

Shape = tuple[int, ...]

# The largest differences allowed, a few times those that rounding to FP16 makes.
TOLERANCE = {"scores": 0.05, "boxes": 0.45, "logits": 0.4}
INT8_SLACK = 10
# Anchors that score less draw boxes that nothing uses.
_SEEN_SCORE = 0.2


class Profile(NamedTuple):
    """The shapes of the batches that a network is given."""

    smallest: Shape
    usual: Shape
    largest: Shape


class Probe:
    def __init__(
        self, network: Network, profile: Profile, batches: list[Pixels], reference: Runner
    ) -> None:
        self._network, self.profile, self.batches = network, profile, batches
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
