"""Which steps of a network may run in FP16: those from its first convolution to its last.

What comes before sums raw pixels to within 1% of FP16's largest number. What comes after adds
up box corners, which FP16 would round to whole pixels beyond 1024, and logits.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple


class Step(NamedTuple):
    """An ONNX node or a TensorRT layer. Only its floating-point tensors are listed."""

    convolves: bool
    inputs: Sequence[str]
    outputs: Sequence[str]


def trunk(steps: Sequence[Step]) -> set[int]:
    """Return the steps from the first convolution to the last. They must be in running order."""
    convolutions = {index for index, step in enumerate(steps) if step.convolves}
    backwards = [Step(step.convolves, step.outputs, step.inputs) for step in reversed(steps)]
    last = len(steps) - 1
    before = downstream(backwards, (last - index for index in convolutions))
    return downstream(steps, convolutions) & {last - index for index in before}


def downstream(steps: Sequence[Step], sources: Iterable[int]) -> set[int]:
    """Return the sources, and every step that their results reach."""
    reached = set(sources)
    tensors: set[str] = set()
    for index, step in enumerate(steps):
        if index in reached or tensors.intersection(step.inputs):
            reached.add(index)
            tensors.update(step.outputs)
    return reached
