"""Build graphs with Trapline's own builder on TensorRT-RTX, which needs no GPU to build."""

import json
import sys
from pathlib import Path

import tensorrt_rtx_bindings as trt

from trapline.bundle import STARTER, load_bundle
from trapline.runners import BackendError
from trapline.runners.tensor_rt.build import Source, build_plan, fp32_layers
from trapline.runners.tensor_rt.library import Library
from trapline.vision.probes import profile_of


def build(library, graph):
    profile = profile_of(graph.name.split(".")[0], load_bundle(STARTER).manifest)
    try:
        plan = build_plan(library, Source(graph, "fp32"), profile)
    except BackendError as error:
        return {"error": str(error)}
    builder = trt.Builder(library.logger)
    network = builder.create_network(0)
    parser = trt.OnnxParser(network, library.logger)
    assert parser.parse(graph.read_bytes())
    return {"bytes": len(plan), "fp32": [layer.name for layer in fp32_layers(trt, network)]}


if __name__ == "__main__":
    library = Library(trt)
    print(json.dumps({Path(path).name: build(library, Path(path)) for path in sys.argv[1:]}))
