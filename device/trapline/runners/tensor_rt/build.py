"""Turn an ONNX graph into an engine's plan."""

from pathlib import Path
from typing import Any, NamedTuple

from trapline.bundle import Precision
from trapline.runners import BackendError
from trapline.runners.probe import Profile
from trapline.runners.tensor_rt.library import Library
from trapline.runners.trunk import Step, downstream, trunk

# Part of the cache's key: raise it when a change here should rebuild the engines in the field.
REVISION = 1
# A Jetson's GPU shares its memory with everything else.
WORKSPACE_BYTES = 1 << 30


class Source(NamedTuple):
    graph: Path
    precision: Precision
    # An FP32 graph that the builder lowers to FP16, as opposed to one that is run as it is typed.
    by_flag: bool = False


def build_plan(library: Library, source: Source, profile: Profile) -> bytes:
    trt, check = library.trt, library.check
    builder = trt.Builder(library.logger)
    typed = 1 << int(trt.NetworkDefinitionCreationFlag.STRONGLY_TYPED)
    network = check(builder.create_network(0 if source.by_flag else typed), "make a network")
    # The parser owns the weights, so it must live until the build is done.
    parser = trt.OnnxParser(network, library.logger)
    if not parser.parse(source.graph.read_bytes()):
        first = parser.get_error(0).desc() if parser.num_errors else "it gives no cause"
        raise BackendError(f"TensorRT cannot read {source.graph.name}: {first}")

    config = check(builder.create_builder_config(), "make a configuration")
    config.set_memory_pool_limit(trt.MemoryPoolType.WORKSPACE, WORKSPACE_BYTES)
    # On by default, and it rounds as coarsely as FP16 where FP32 is asked for.
    config.clear_flag(trt.BuilderFlag.TF32)
    shapes = check(builder.create_optimization_profile(), "make a profile")
    shapes.set_shape(network.get_input(0).name, *profile)
    check(config.add_optimization_profile(shapes) >= 0, f"accept the shapes {tuple(profile)}")
    if source.by_flag:
        config.set_flag(trt.BuilderFlag.FP16)
        config.set_flag(trt.BuilderFlag.PREFER_PRECISION_CONSTRAINTS)
        for layer in fp32_layers(trt, network):
            layer.precision = trt.DataType.FLOAT
            for index in range(layer.num_outputs):
                layer.set_output_type(index, trt.DataType.FLOAT)
    return bytes(check(builder.build_serialized_network(network, config), "build the engine"))


def fp32_layers(trt: Any, network: Any) -> list[Any]:
    """Return the layers outside the trunk that work on the picture.

    Those that work on shapes refuse a precision, and the anchors' grid is exact in FP16.
    """

    def floats(tensors: list[Any]) -> list[str]:
        return [t.name for t in tensors if t is not None and t.dtype == trt.DataType.FLOAT]

    pixels = network.get_input(0).name
    layers = [network.get_layer(index) for index in range(network.num_layers)]
    steps, casts = [], set()
    for index, layer in enumerate(layers):
        inputs = [layer.get_input(number) for number in range(layer.num_inputs)]
        outputs = [layer.get_output(number) for number in range(layer.num_outputs)]
        steps.append(Step(layer.type == trt.LayerType.CONVOLUTION, floats(inputs), floats(outputs)))
        if any(tensor is not None and tensor.name == pixels for tensor in inputs):
            casts.add(index)
    outside = downstream(steps, casts) - casts - trunk(steps)
    return [layers[index] for index in sorted(outside) if steps[index].outputs]
