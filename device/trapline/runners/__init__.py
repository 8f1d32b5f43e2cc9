"""Runners only run tensors; preparing and decoding them is the vision package's job."""

from typing import Literal, Protocol

from trapline.arrays import Floats, Pixels
from trapline.errors import TraplineError

Backend = Literal["auto", "cpu", "tensorrt"]


class BackendError(TraplineError):
    """TensorRT or CUDA cannot do the work. The CPU still can."""


class Runner(Protocol):
    def __call__(self, batch: Pixels) -> Floats:
        """Run a network on a batch x height x width x 3 array of BGR bytes."""
