"""Quantise a graph's convolutions, in the form that TensorRT reads."""

import logging
from collections.abc import Iterable
from pathlib import Path

import onnx
from onnxruntime.quantization import QuantFormat, QuantType, quantize_static

from trapline.arrays import Pixels
from trapline_export.half import FLOAT, tensors_of_type


class _Batches:
    def __init__(self, batches: Iterable[Pixels]) -> None:
        self._feeds = ({"pixels": batch} for batch in batches)

    def get_next(self) -> dict[str, Pixels] | None:
        return next(self._feeds, None)


def write_int8(source: Path, target: Path, batches: Iterable[Pixels]) -> None:
    """Signed and symmetric, with biases left in float. `batches` set each tensor's range."""
    # The quantiser advises through the root logger, which would also give that a handler.
    logging.getLogger().addHandler(quiet := logging.NullHandler())
    try:
        quantize_static(
            source,
            target,
            _Batches(batches),
            quant_format=QuantFormat.QDQ,
            op_types_to_quantize=["Conv"],
            nodes_to_exclude=_last_convolutions(onnx.load(source)),
            per_channel=True,
            activation_type=QuantType.QInt8,
            weight_type=QuantType.QInt8,
            extra_options={"ActivationSymmetric": True, "QuantizeBias": False},
        )
    finally:
        logging.getLogger().removeHandler(quiet)
    onnx.checker.check_model(target)


def _last_convolutions(model: onnx.ModelProto) -> list[str]:
    """Those whose results are scores and box sides, for which 255 levels are too few."""
    floats, wanted, found = tensors_of_type(model, FLOAT), {model.graph.output[0].name}, []
    for node in reversed(model.graph.node):
        if node.op_type == "Softmax" or wanted.intersection(node.output):
            if node.op_type == "Conv":
                found.append(node.name)
            else:
                wanted |= floats.intersection(node.input)
    return found
