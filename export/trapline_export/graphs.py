"""Write a network as ONNX, and check that it still gives torch's answers."""

import warnings
from pathlib import Path

import numpy as np
import onnx
import torch
from torch import nn

from trapline.arrays import Floats, Pixels
from trapline.errors import BundleError
from trapline.runners import Runner
from trapline.runners.onnx_runtime import OnnxRunner

# The newest that TensorRT 8.6 reads.
OPSET = 17


def write_graph(network: nn.Module, path: Path, side_px: int, any_size: bool) -> None:
    free_axes = {0: "batch", 1: "height", 2: "width"} if any_size else {0: "batch"}
    free_output_axes = {0: "batch", 2: "anchors"} if any_size else {0: "batch"}
    with warnings.catch_warnings():
        # The tracing exporter is deprecated, but the newer one starts at opset 18.
        warnings.simplefilter("ignore")
        torch.onnx.export(
            network,
            (torch.zeros(1, side_px, side_px, 3, dtype=torch.uint8),),
            path,
            input_names=["pixels"],
            output_names=["output"],
            dynamic_axes={"pixels": free_axes, "output": free_output_axes},
            opset_version=OPSET,
            dynamo=False,
        )
    onnx.checker.check_model(path)


def torch_runner(network: nn.Module) -> Runner:
    @torch.no_grad()
    def run(batch: Pixels) -> Floats:
        return network(torch.from_numpy(batch.copy())).numpy()

    return run


def verify_graph(network: nn.Module, path: Path, batch: Pixels) -> None:
    expected = torch_runner(network)(batch)
    actual = OnnxRunner(path)(batch)
    if actual.shape != expected.shape or not np.allclose(actual, expected, rtol=1e-3, atol=5e-3):
        raise BundleError(f"the exported {path.stem} does not give the same answers as torch")
