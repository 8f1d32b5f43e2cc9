"""Export's checks of lower precisions, on the starter's graphs and simulated cards."""

import json
import shutil

import cv2
import numpy as np
import onnx
import pytest
from onnx import numpy_helper

from support import fake_tensorrt
from trapline import BundleError, Counter
from trapline.bundle import NETWORKS, STARTER, graph_file, load_bundle, sha256_of
from trapline.runners.onnx_runtime import OnnxRunner
from trapline.runners.tensor_rt.gpu import Gpu
from trapline.vision.results import Name
from trapline_export import variants
from trapline_export.agreement import Decisions, Sample, compare
from trapline_export.graphs import write_graph
from trapline_export.half import rounding_runner, write_fp16
from trapline_export.variants import Trials, speedup
from trapline_training.layers import AgainstCard

FLY = Name("fly", 1, -7, None, None)


def hundred(count=100, name=FLY, renamed=0, shifted=0):
    boxes = np.array([[30.0 * n, 0, 30 * n + 20, 20] for n in range(count)]).reshape(-1, 4)
    boxes[:shifted, ::2] += 5
    return [Decisions(boxes, [name] * renamed + [FLY] * (count - renamed))]


@pytest.mark.parametrize(
    ("actual", "share", "passes"),
    [
        (hundred(), 1, True),
        (hundred(99), 0.99, True),
        (hundred(98), 0.98, False),
        (hundred(125), 0.8, False),
        (hundred(0), 0, False),
        (hundred(shifted=2), 0.98, False),
        (hundred(name=FLY._replace(label="moth"), renamed=2), 0.98, False),
        (hundred(name=Name(None, 1, -7, "unfamiliar", None), renamed=2), 0.98, False),
        (hundred(name=FLY._replace(energy=-6.5), renamed=100), 1, False),
    ],
)
def test_boxes_labels_abstentions_and_energies_must_agree(actual, share, passes):
    agreement = compare(hundred(), actual)
    assert (agreement.share, agreement.passes) == (pytest.approx(share), passes)


def test_finding_nothing_is_no_agreement():
    assert not compare(hundred(0), hundred(0)).passes


@pytest.fixture
def folder(tmp_path, card):
    cv2.imwrite(str(tmp_path / "card.png"), card.pixels)
    return shutil.copytree(STARTER, tmp_path / "bundle")


@pytest.fixture
def trials(folder):
    def make(gpu=None, **torch):
        # Small scans keep this quick.
        manifest = load_bundle(STARTER).manifest
        detector = manifest.detector.model_copy(update={"scan_megapixels": 0.3})
        manifest = manifest.model_copy(update={"detector": detector})
        plain = {network: OnnxRunner(STARTER / graph_file(network)) for network in NETWORKS}
        return Trials(folder, manifest, plain | torch, [Sample(folder.parent / "card.png")], gpu)

    return make


def test_fp32_graphs_that_decide_otherwise_than_torch_are_refused(trials):
    classifier = OnnxRunner(STARTER / "classifier.onnx")
    with pytest.raises(BundleError, match=r"no bundle is written.*names differ"):
        trials(classifier=lambda crops: classifier(crops)[..., ::-1])


def test_fp16_is_kept_where_it_agrees_and_left_out_where_it_overflows(trials, folder):
    # ReLU lets a gain be undone exactly, so FP32 notices nothing.
    model = onnx.load(folder / "classifier.onnx")
    weights = {tensor.name: tensor for tensor in model.graph.initializer}
    nodes = model.graph.node
    first, second = next(
        (one, three)
        for one, two, three in zip(nodes, nodes[1:], nodes[2:], strict=False)
        if (one.op_type, two.op_type, three.op_type) == ("Conv", "Relu", "Conv")
        # A squeeze-and-excite gate sees only small averages.
        if "/se/" not in one.name
    )
    for name, gain in (first.input[1], 2**15), (first.input[2], 2**15), (second.input[1], 2**-15):
        scaled = numpy_helper.to_array(weights[name]) * np.float32(gain)
        weights[name].CopyFrom(numpy_helper.from_array(scaled, name))
    onnx.save(model, folder / "classifier.onnx")
    tried = trials()
    for network in NETWORKS:
        tried.add_fp16(network)
    assert [(one.file, one.backend) for one in tried.variants] == [
        ("detector.fp16.onnx", "tensorrt")
    ]
    assert tried.figures["classifier.fp16.onnx"]["left_out"] == "it overflows"


def test_fp16_is_really_rounded_but_its_boxes_are_not(tmp_path, card):
    write_fp16(STARTER / "detector.onnx", graph := tmp_path / "detector.fp16.onnx")
    strip = np.tile(card.pixels[None, 64:320], (1, 1, 2, 1))[:, :, :1280]
    exact, rounded = (
        run(strip)[0] for run in (OnnxRunner(STARTER / "detector.onnx"), rounding_runner(graph))
    )
    far = (exact[4] > 0.3) & (exact[0] > 1024)
    assert 0 < np.abs(rounded - exact)[:4, far].max() < 0.2
    assert not np.array_equal(rounded, OnnxRunner(graph)(strip)[0])


@pytest.mark.parametrize(("times", "kept"), [(1.5, True), (1.05, False)])
@pytest.mark.parametrize("backend", ["cpu", "tensorrt"])
def test_int8_that_agrees_must_also_be_faster(trials, monkeypatch, backend, times, kept):
    monkeypatch.setattr(variants, "write_int8", lambda plain, target, _: shutil.copy(plain, target))
    monkeypatch.setattr(variants, "speedup", lambda *_: times)
    machine = fake_tensorrt.install(monkeypatch, "11.4.0.106")
    tried = trials(Gpu() if backend == "tensorrt" else None)
    tried.add_int8("classifier", [])
    assert [one.backend for one in tried.variants] == [backend] * kept
    # It and its rival are both timed on the GPU.
    assert len(machine.builds) == (2 if backend == "tensorrt" else 0)


def test_int8_that_is_faster_must_also_agree(trials, monkeypatch):
    write_int8 = variants.write_int8
    black = [np.zeros((1, 96, 96, 3), np.uint8)]
    monkeypatch.setattr(variants, "write_int8", lambda *files: write_int8(*files[:2], black))
    monkeypatch.setattr(variants, "speedup", lambda *_: 3)
    tried = trials()
    tried.add_int8("classifier", [])
    assert not tried.variants
    assert "decides too differently" in tried.figures["classifier.int8.onnx"]["left_out"]


def test_a_graph_that_gives_no_boxes_is_no_detector(folder):
    write_graph(AgainstCard(), folder / "detector.onnx", 32, any_size=True)
    manifest = json.loads((folder / "manifest.json").read_text())
    manifest["detector"]["sha256"] = sha256_of(folder / "detector.onnx")
    (folder / "manifest.json").write_text(json.dumps(manifest))
    with pytest.raises(BundleError, match="is no detector"):
        Counter(folder)


def test_speed_is_judged_by_the_best_turn(monkeypatch):
    now, costs = [0], iter([90, *[2] * 99])
    monkeypatch.setattr(variants.time, "perf_counter", lambda: now[-1])
    ratio = speedup(
        lambda _: now.append(now[-1] + next(costs)), lambda _: now.append(now[-1] + 6), None
    )
    assert ratio == 3


def test_tensorrt_is_asked_for_before_any_work(trapline, tmp_path, monkeypatch):
    fake_tensorrt.install(monkeypatch, "10.3.0").fails = "cudaGetDevice".__eq__
    done = trapline("export", tmp_path / "run", "--out", tmp_path / "out", "--tensorrt")
    assert done.status == 2
    assert "cudaGetDevice failed" in done.err
    assert not (tmp_path / "out").exists()
