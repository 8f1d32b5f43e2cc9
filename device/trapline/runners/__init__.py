"""Runners only run tensors; preparing and decoding them is the vision package's job."""

from typing import Protocol

from trapline.arrays import Floats, Pixels


class Runner(Protocol):
    def __call__(self, batch: Pixels) -> Floats:
        """Run a network on a batch x height x width x 3 array of BGR bytes."""
