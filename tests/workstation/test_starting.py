"""What a run begins with: the starter's weights, a scan that fits its insects, and its cards."""

import re

import numpy as np
import pytest
import torch

from trapline.bundle import CLASSIFIER, DETECTOR, STARTER
from trapline.errors import ConfigError
from trapline.labels.folder import read_folder
from trapline.labels.photos import LabelledPhoto, Mark
from trapline.runners.onnx_runtime import OnnxRunner
from trapline.settings import load_settings
from trapline.simulator.card import draw_card
from trapline.vision.crop import crop
from trapline.vision.framing import frame_card
from trapline.vision.photo import encode_jpeg
from trapline_export.graphs import torch_runner
from trapline_training import cores
from trapline_training.data.labels import Kind, with_species
from trapline_training.data.library import Library
from trapline_training.data.scan_size import with_fitted_scan
from trapline_training.plan import choose_recipe
from trapline_training.recipe import Recipe, layered
from trapline_training.record import load_classifier, load_detector, read_record
from trapline_training.recovery import fit_batch_norms
from trapline_training.starter import starter_classifier, starter_detector

CARD = draw_card({"whitefly": 8, "macrolophus": 4, "fly": 4}, seed=3, size=(960, 640))
SCAN = CARD.pixels[None, ::2, ::2].copy()
CROPS = np.stack(
    [
        crop(CARD.pixels, np.add([one.x, one.y] * 2, [-40, -40, 40, 40]), 96, 1.2)
        for one in CARD.insects
    ]
)


def test_the_recovered_networks_answer_as_the_starters_graphs_do():
    detector, (classifier, _) = starter_detector(), starter_classifier()
    rows, logits = OnnxRunner(STARTER / DETECTOR)(SCAN), OnnxRunner(STARTER / CLASSIFIER)(CROPS)
    for network, pixels, expected in ((detector, SCAN, rows), (classifier, CROPS, logits[:, 0])):
        fit_batch_norms(network, pixels)
        assert torch_runner(network)(pixels) == pytest.approx(expected, abs=0.01)
        # As in the first step of training, with each batch norm going by the batch.
        for layer in network.modules():
            layer.training = isinstance(layer, torch.nn.BatchNorm2d)
        assert np.abs(torch_runner(network)(pixels) - expected).mean() < 0.02 * expected.std()


def test_a_run_from_the_starter_keeps_what_it_knows(trapline, labelled, tmp_path):
    config = tmp_path / "short.toml"
    config.write_text(
        "find_unlabelled = false\n[detector]\nfinish_steps = 3\nbatch = 4\n"
        "[classifier]\nsteps = 2\nbatch = 16\nhead = 'linear'\nlearning_rate = 1e-5\n"
    )
    train = "train", labelled, "--from=starter", "--preset=quick", "--config", config
    done = trapline(*train, "--out", tmp_path / "run")
    assert done.status == 0
    assert "no nesidiocoris, so the bundle will not name" in done.err
    assert re.search(r"will take about \d+ \w+: .* detector and .* classifier", done.err)
    record = read_record(tmp_path / "run")
    assert record.from_starter
    found = torch_runner(load_detector(tmp_path / "run", record.recipe))(SCAN)[0, 4]
    assert np.corrcoef(found, OnnxRunner(STARTER / DETECTOR)(SCAN)[0, 4])[0, 1] > 0.8
    logits = torch_runner(load_classifier(tmp_path / "run", record.recipe))(CROPS)
    names = np.array(list(record.recipe.species))[logits.argmax(axis=1)]
    named = [name == one.kind for name, one in zip(names, CARD.insects, strict=True)]
    assert sum(named) >= 10
    other = trapline(*train, "--detector=mobilenetv3", "--out", tmp_path / "other")
    assert "the starter's models" in other.err


@pytest.mark.parametrize(
    ("preset", "detector", "expected"),
    [
        ("full", {}, ("slim", 0, 2000)),
        ("quick", {}, ("slim", 0, 300)),
        ("quick", {"steps": 50}, ("slim", 50, 300)),
        ("full", {"pretrained": False}, ("slim", 10_000, 2000)),
        ("quick", {"pretrained": False}, ("mobilenetv3", 1200, 300)),
    ],
)
def test_the_starters_detector_needs_no_first_stage(preset, detector, expected):
    chosen = choose_recipe(Recipe(detector=detector), preset, None, False).detector
    assert (chosen.model, chosen.steps, chosen.finish_steps) == expected


def card_of_thrips(path, size, length):
    """A yellow card with five dark dashes of that length, in boxes that are twice as long."""
    pixels = np.full((size[1], size[0], 3), (20, 200, 220), np.uint8)
    marks = []
    for x in range(100, 600, 100):
        pixels[198:202, x - length // 2 : x + length // 2] = 40
        marks.append(Mark("thrips", np.add([x, 200] * 2, np.array([-1.0, -1, 1, 1]) * length)))
    path.write_bytes(encode_jpeg(pixels))
    return LabelledPhoto(path, tuple(marks), path.parent)


@pytest.mark.parametrize("size", [(4000, 3000), (640, 640)])
def test_the_scan_grows_until_small_insects_can_be_found(size, tmp_path, model):
    small, large = (card_of_thrips(tmp_path / f"{n}.jpg", size, n) for n in (12, 44))
    recipe = with_species(Recipe(), [small])
    assert with_fitted_scan(recipe, [large]).scan == recipe.detector.scan
    spec = model.manifest.detector.model_copy(update=with_fitted_scan(recipe, [small]).scan)
    # The whole photo is counted, also where pieces of it were labelled.
    photo = card_of_thrips(tmp_path / "whole.jpg", (4000, 3000), 12).read()
    assert 0.6 < frame_card(photo, spec).viewport.scale < 0.8
    given = with_species(layered({"detector": {"scan_megapixels": 2}}), [small])
    assert with_fitted_scan(given, [small]).scan == recipe.detector.scan


def test_cards_prepared_on_several_cores_are_the_same(labelled, monkeypatch):
    photos = read_folder(labelled)
    recipe = with_species(Recipe(), photos)

    def contents(library):
        specimens = [one for kind in Kind for shelf in library.shelves(kind) for one in shelf]
        pixels = [card.pixels for card in library.cards] + [one.cutout.pixels for one in specimens]
        return [one.tobytes() for one in pixels]

    alone = contents(Library(photos, recipe))
    monkeypatch.setattr(cores, "own_cores", lambda: 2)
    monkeypatch.setattr(cores, "_CARDS_A_PROCESS", 1)
    assert contents(Library(photos, recipe)) == alone


@pytest.mark.parametrize(
    "line", ["seed = true", "test_share = false", "detector.steps = true", "classifier.batch = '8'"]
)
def test_a_recipes_numbers_must_be_numbers(line, tmp_path):
    (tmp_path / "recipe.toml").write_text(line)
    with pytest.raises(ConfigError, match=rf"{line.split()[0]}: it must be a (whole )?number"):
        load_settings(Recipe, tmp_path / "recipe.toml")
