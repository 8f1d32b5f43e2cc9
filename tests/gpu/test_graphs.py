"""The starter's graphs, at every precision, against NVIDIA's parser and builder."""

import numpy as np
import onnx
import pytest
from nvidia_wheels import pins, run_with
from onnx import TensorProto, numpy_helper

from trapline.bundle import NETWORKS, STARTER, graph_file, load_bundle
from trapline.vision.probes import profile_of
from trapline.vision.teaching.features import strangers
from trapline.vision.teaching.scorer import Scorer
from trapline_export.gate_graph import write_describer, write_gated
from trapline_export.graphs import write_graph
from trapline_export.half import tensors_of_type, write_fp16
from trapline_export.int8 import write_int8
from trapline_training.detector.network import new_detector
from trapline_training.recipe import DetectorRecipe

PRECISIONS = "fp32", "fp16", "int8"
FILES = [graph_file(network, precision) for network in NETWORKS for precision in PRECISIONS]
OTHERS = "detector.stock.onnx", "detector.stock.fp16.onnx", "classifier.gated.fp16.onnx"


@pytest.fixture(scope="module")
def graphs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("graphs")
    for network in NETWORKS:
        plain, fp16, int8 = (folder / graph_file(network, precision) for precision in PRECISIONS)
        plain.symlink_to(STARTER / plain.name)
        write_fp16(plain, fp16)
        shape = profile_of(network, load_bundle(STARTER).manifest).smallest
        write_int8(plain, int8, [np.random.default_rng(0).integers(0, 256, shape, np.uint8)])

    # A stock YOLO has attention and pooling, which the starter lacks.
    stock = new_detector(DetectorRecipe(model="yolo11n.yaml")).eval()
    write_graph(stock, folder / "detector.stock.onnx", 96, any_size=True)
    write_fp16(folder / "detector.stock.onnx", folder / "detector.stock.fp16.onnx")
    # A trained bundle's classifier also holds the second gate.
    classifier, gated = (
        onnx.load(STARTER / "classifier.onnx"),
        tmp_path_factory.mktemp("gate") / "gated.onnx",
    )
    write_describer(classifier, 96, 1.2, gated)
    write_gated(classifier, gated, [Scorer(strangers()[:9], np.ones(9))] * 3, np.ones(3), gated)
    write_fp16(gated, folder / "classifier.gated.fp16.onnx")
    (folder / "detector.misnamed.onnx").symlink_to(STARTER / "classifier.onnx")
    (folder / "detector.garbage.onnx").write_bytes(b"not a graph")
    return folder


@pytest.fixture(scope="module")
def built(graphs):
    return run_with(pins("tensorrt-rtx"), "build_with_rtx.py", *graphs.iterdir())


@pytest.mark.parametrize("name", [*FILES, *OTHERS])
def test_a_graph_parses_and_builds(built, name):
    assert built[name].get("bytes", 0) > 500_000, built[name]


def test_a_refusal_comes_with_tensorrts_own_words(built):
    assert "Failed to parse the ONNX model" in built["detector.garbage.onnx"]["error"]
    assert "build the engine: IBuilder::" in built["detector.misnamed.onnx"]["error"]


def test_the_builder_flag_keeps_in_fp32_what_the_fp16_graph_does(built, graphs):
    for network in NETWORKS:
        model = onnx.load(graphs / graph_file(network, "fp16"))
        halves = tensors_of_type(model, TensorProto.FLOAT16)
        lowered = {node.name for node in model.graph.node if halves.intersection(node.output)}
        assert {node.name for node in model.graph.node if node.op_type == "Conv"} <= lowered
        assert not lowered.intersection(built[graph_file(network)]["fp32"])
    head = {f"/yolo/model.0/{name}" for name in ("Sub", "Add_7", "Mul_5", "Sigmoid", "Concat_26")}
    assert head | {"/yolo/stem/AveragePool"} <= set(built["detector.onnx"]["fp32"])
    assert "/MatMul" in built["classifier.onnx"]["fp32"]


@pytest.mark.parametrize("name", FILES)
def test_a_graph_keeps_the_rules_of_10_3_that_rtx_has_relaxed(graphs, name):
    model = onnx.load(graphs / name)
    assert {entry.domain: entry.version for entry in model.opset_import}[""] == 17
    assert {node.domain for node in model.graph.node} == {""}
    # Bytes may only be a network's input, and only go into a cast.
    assert [node.op_type for node in model.graph.node if "pixels" in node.input] == ["Cast"]
    assert not tensors_of_type(model, TensorProto.UINT8)
    weights = {tensor.name: numpy_helper.to_array(tensor) for tensor in model.graph.initializer}
    zeros = [weights[n.input[2]] for n in model.graph.node if n.op_type == "DequantizeLinear"]
    assert bool(zeros) == ("int8" in name)
    assert all(zero.dtype == np.int8 and not zero.any() for zero in zeros)
