"""Lower a graph's trunk to FP16, and run the result on a CPU as a GPU would round it."""

import tempfile
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from trapline.runners import Runner
from trapline.runners.onnx_runtime import OnnxRunner
from trapline.runners.trunk import Step, trunk

FLOAT, HALF = TensorProto.FLOAT, TensorProto.FLOAT16


def write_fp16(source: Path, target: Path) -> None:
    """TensorRT 11 takes its precision from the graph's types alone."""
    model = onnx.load(source)
    graph, floats = model.graph, tensors_of_type(model, FLOAT)
    steps = [
        Step(
            node.op_type == "Conv",
            # The others are Resize's scales, which are FP32 whatever it resizes.
            [
                name
                for name in node.input[: 1 if node.op_type == "Resize" else None]
                if name in floats
            ],
            [name for name in node.output if name in floats],
        )
        for node in graph.node
    ]
    lowered = trunk(steps)
    weights = {tensor.name: tensor for tensor in graph.initializer}
    # The tensors that exist so far in each type. The FP16 one has a suffix to its name.
    in_fp16: set[str] = set()
    only_fp16: set[str] = set()
    nodes = []
    for index, (node, step) in enumerate(zip(graph.node, steps, strict=True)):
        if index not in lowered:
            for name in sorted(only_fp16.intersection(node.input)):
                nodes.append(_cast(_half(name), name, FLOAT))
                only_fp16.remove(name)
            nodes.append(node)
            continue
        for name in sorted(set(step.inputs) - in_fp16):
            if name in weights:
                graph.initializer.append(_retyped(weights[name], np.float16, _half(name)))
            else:
                nodes.append(_cast(name, _half(name), HALF))
        in_fp16.update(step.inputs, step.outputs)
        only_fp16.update(step.outputs)
        node.input[:] = [_half(name) if name in step.inputs else name for name in node.input]
        node.output[:] = [_half(name) if name in step.outputs else name for name in node.output]
        _retarget_cast(node, FLOAT, HALF)
        nodes.append(node)
    nodes += [
        _cast(_half(out.name), out.name, FLOAT) for out in graph.output if out.name in only_fp16
    ]
    _replace(graph, nodes, graph.initializer)
    onnx.checker.check_model(model, full_check=True)
    onnx.save(model, target)


def rounding_runner(graph_file: Path) -> Runner:
    """Run an FP16 graph, rounding every FP16 tensor to FP16.

    Left to itself, ONNX Runtime computes whole stretches in FP32, which hides any overflow.
    """
    model = onnx.load(graph_file)
    graph, halves = model.graph, tensors_of_type(model, HALF)
    nodes = []
    for node in graph.node:
        _retarget_cast(node, HALF, FLOAT)
        nodes.append(node)
        for position, name in enumerate(node.output):
            if name in halves:
                node.output[position] = exact = f"{name}/exact"
                nodes += [_cast(exact, _half(exact), HALF), _cast(_half(exact), name, FLOAT)]
    weights = [
        _retyped(tensor, np.float32, tensor.name) if tensor.data_type == HALF else tensor
        for tensor in graph.initializer
    ]
    _replace(graph, nodes, weights)
    with tempfile.TemporaryDirectory() as scratch:
        onnx.save(model, path := Path(scratch, graph_file.name))
        return OnnxRunner(path)


def tensors_of_type(model: onnx.ModelProto, element: int) -> set[str]:
    graph = onnx.shape_inference.infer_shapes(model).graph
    values = [*graph.value_info, *graph.output]
    return {value.name for value in values if value.type.tensor_type.elem_type == element} | {
        tensor.name for tensor in graph.initializer if tensor.data_type == element
    }


def _half(name: str) -> str:
    return f"{name}/fp16"


def _cast(source: str, target: str, to: int) -> onnx.NodeProto:
    return helper.make_node("Cast", [source], [target], name=f"{source}/Cast", to=to)


def _retarget_cast(node: onnx.NodeProto, old: int, new: int) -> None:
    for attribute in node.attribute:
        if (node.op_type, attribute.name, attribute.i) == ("Cast", "to", old):
            attribute.i = new


def _retyped(tensor: TensorProto, dtype: type[np.floating], name: str) -> TensorProto:
    # A weight too large becomes infinite, which the checks of the graph then find.
    with np.errstate(over="ignore"):
        return numpy_helper.from_array(numpy_helper.to_array(tensor).astype(dtype), name)


def _replace(
    graph: onnx.GraphProto, nodes: list[onnx.NodeProto], weights: Iterable[TensorProto]
) -> None:
    """Weights that no node reads are dropped."""
    read = {name for node in nodes for name in node.input}
    kept = [tensor for tensor in weights if tensor.name in read]
    graph.CopyFrom(helper.make_graph(nodes, graph.name, graph.input, graph.output, kept))
