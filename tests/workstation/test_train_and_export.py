"""Tiny runs from random weights: nothing is downloaded."""

import json

import cv2
import numpy as np
import onnx
import pytest
import torch

from support import fake_tensorrt
from trapline import BundleError, Counter
from trapline.bundle import bundle_files, load_bundle
from trapline.simulator.card import draw_card
from trapline_export.graphs import verify_graph, write_graph
from trapline_training import fit, learner
from trapline_training.checkpoints import read_checkpoint
from trapline_training.classifier.network import Classifier
from trapline_training.detector.network import new_detector
from trapline_training.recipe import ClassifierRecipe, DetectorRecipe
from trapline_training.record import load_detector, read_record

RECIPE = """
find_unlabelled = false
test_share = 0

[detector]
pretrained = false
steps = {steps}
finish_steps = {finish_steps}
batches_per_step = {batches}
tile_px = 96
scan_megapixels = 0.2
learning_rate = 5e-3

[classifier]
pretrained = false
model = "mobilenetv3_small_050"
steps = {steps}
batch = 32
crop_px = 32
learning_rate = 5e-3
"""


@pytest.fixture
def train(trapline, labelled, tmp_path):
    def run(steps, *options, out="run", batches=1):
        recipe = RECIPE.format(steps=steps, finish_steps=min(20, 3 * steps), batches=batches)
        (tmp_path / "recipe.toml").write_text(recipe)
        config = ["--config", tmp_path / "recipe.toml"]
        return trapline("train", labelled, "--out", tmp_path / out, *config, *options)

    return run


def test_labels_become_a_bundle_that_counts_an_unseen_card(train, trapline, tmp_path, monkeypatch):
    assert train(400).status == 0
    (tmp_path / "bundle").mkdir()
    (tmp_path / "bundle/detector.int8.onnx").write_text("from an earlier export")
    assert trapline("export", tmp_path / "run", "--out", tmp_path / "bundle").status == 0
    written = load_bundle(tmp_path / "bundle").manifest
    assert {path.name for path in (tmp_path / "bundle").iterdir()} == set(bundle_files(written))
    assert set(written.figures["agreement"]) == {
        "fp32",
        "detector.fp16.onnx",
        "classifier.fp16.onnx",
    }
    assert onnx.load(tmp_path / "bundle/detector.onnx").opset_import[0].version == 17
    manifest = (tmp_path / "bundle/manifest.json").read_text()
    assert str(tmp_path.parent) not in manifest
    record = read_record(tmp_path / "run")
    calibrated_on = json.loads(manifest)["figures"]["calibration"]["photos"]
    assert calibrated_on
    assert not set(calibrated_on) & {path.name for path in record.training}

    card = draw_card({"whitefly": 6, "macrolophus": 4, "fly": 4}, seed=99, size=(960, 640))
    result = Counter(tmp_path / "bundle").count(card.pixels)
    assert result.counts == pytest.approx({"whitefly": 6, "macrolophus": 4}, abs=1)
    assert result.abstentions == pytest.approx(4, abs=2)

    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    fake_tensorrt.install(monkeypatch, "11.4.0.106")
    done = trapline("export", tmp_path / "run", "--out", tmp_path / "gpu", "--int8", "--tensorrt")
    assert "built and checked, for tensorrt 11.4" in done.out
    assert len(list((tmp_path / "cache").rglob("*.plan"))) == 2
    int8 = load_bundle(tmp_path / "gpu").manifest.figures["agreement"]["detector.int8.onnx"]
    assert int8["run_on"].startswith("Orin")
    assert int8["speedup"] > 0


def test_an_interrupted_run_resumes_to_the_same_weights(train, trapline, tmp_path, monkeypatch):
    monkeypatch.setattr(fit, "CHECKPOINT_STEPS", 10)
    train(20, out="whole")
    pace = learner.rate_share

    def interrupt(done, schedule):
        if done > 0.6:
            raise KeyboardInterrupt
        return pace(done, schedule)

    with monkeypatch.context() as patch:
        patch.setattr(learner, "rate_share", interrupt)
        assert train(20).status == 130
    assert "step 0 of 20" in trapline("export", tmp_path / "run", "--out", tmp_path / "b").err
    assert "other settings" in train(30).err
    assert train(20).status == 0
    for name in ("detector.pt", "classifier.pt"):
        whole, resumed = (read_checkpoint(tmp_path / run / name) for run in ("whole", "run"))
        torch.testing.assert_close(resumed["weights"], whole["weights"])


@pytest.mark.parametrize("model", ["yolo11n.yaml", "yolo26n.yaml", "checkpoint"])
def test_stock_yolos_train_and_export_with_no_cap_on_boxes(train, tmp_path, model):
    if model == "checkpoint":
        from ultralytics import YOLO

        YOLO("yolov8n.yaml").save(model := tmp_path / "mine.pt")
        started = new_detector(DetectorRecipe(model=str(model))).yolo.model[0].conv.weight
        torch.testing.assert_close(started, YOLO(model).model.model[0].conv.weight)
    # Several batches at once, as on a GPU.
    assert train(2, "--detector", model, batches=2).status == 0
    detector = load_detector(tmp_path / "run", read_record(tmp_path / "run").recipe)
    write_graph(detector, tmp_path / "detector.onnx", 96, any_size=True)
    pixels = cv2.resize(draw_card({"fly": 9}).pixels, (320, 224))[None]
    verify_graph(detector, tmp_path / "detector.onnx", pixels)
    assert detector(torch.from_numpy(pixels)).shape == (1, 5, 40 * 28 + 20 * 14 + 10 * 7)


def test_the_quick_preset_chooses_a_detector_only_for_a_first_run(train, tmp_path):
    assert train(2, "--preset=quick", out="quick").status == 0
    assert train(2, out="full").status == 0
    assert train(2, "--preset=quick", "--from", tmp_path / "full", out="second").status == 0
    recipes = [read_record(tmp_path / run).recipe for run in ("quick", "full", "second")]
    assert [(one.detector.model, one.detector.optimiser) for one in recipes] == [
        ("mobilenetv3", "adamw"),
        ("slim", "muon"),
        ("slim", "muon"),
    ]
    detector = load_detector(tmp_path / "quick", recipes[0])
    write_graph(detector, tmp_path / "detector.onnx", 96, any_size=True)
    verify_graph(detector, tmp_path / "detector.onnx", draw_card({}).pixels[None, :224, :320])


@pytest.mark.parametrize("model", ["yolo11n.pt", "nonsense", "yolo11n-seg.yaml"])
def test_a_wrong_detector_fails_before_anything_is_written(train, tmp_path, model):
    done = train(2, "--detector", model)
    assert done.status == 2
    assert "detector.model" in done.err
    assert not (tmp_path / "run").exists()


def test_a_graph_that_differs_from_torch_is_refused(tmp_path):
    network = Classifier(
        ClassifierRecipe(model="mobilenetv3_small_050", head="linear"), 2, False
    ).eval()
    write_graph(network, tmp_path / "classifier.onnx", 32, any_size=False)
    network.backbone.classifier.bias.data += 0.1
    with pytest.raises(BundleError, match="same answers"):
        verify_graph(network, tmp_path / "classifier.onnx", np.zeros((2, 32, 32, 3), np.uint8))
