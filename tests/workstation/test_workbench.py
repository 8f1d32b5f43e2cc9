"""From careless labels to a bundle and its report. The cards are simulated."""

import json
import shutil
import subprocess
import sys

import cv2
import numpy as np
import onnx
import pytest

from support import browsing
from support.labelled_cards import SIZE, TINY, write_cards
from trapline import Counter
from trapline.bundle import load_bundle
from trapline.labels.folder import read_folder
from trapline.labels.photos import LabelledPhoto
from trapline.simulator.card import draw_card
from trapline_export.staging import stage, write_manifest
from trapline_training.data.labels import FOUND_STRANGER, Kind, Vocabulary, with_species
from trapline_training.data.unlabelled import find_unlabelled
from trapline_training.earlier import Earlier
from trapline_training.evaluation.subject import Subject
from trapline_training.plan import choose_recipe
from trapline_training.recipe import Recipe
from trapline_training.record import read_record
from trapline_training.scoring import boxes_of, match_by_centre

MIRID = "<b>$MR$"
UNSEEN = {"whitefly": 12, "macrolophus": 6, "fly": 4}


def test_with_three_labels_in_ten_missing_the_gate_still_passes_pests(careless):
    found = read_record(careless / "run").found
    labels = [label for marks in found.values() for label, _ in marks]
    # 24 flies, and about 29 pests.
    assert len(labels) > 45
    assert 18 <= labels.count(FOUND_STRANGER) <= 26
    result = Counter(careless / "bundle").count(draw_card(UNSEEN, seed=99, size=SIZE).pixels)
    assert result.counts == pytest.approx({"whitefly": 12, MIRID: 6}, abs=1)
    assert result.abstentions >= 4


def test_real_pests_whose_labels_are_deleted_are_not_taken_for_strangers(real_data):
    whole, rng = read_folder(real_data / "greenhouse"), np.random.default_rng(5)
    recipe = with_species(Recipe(), whole)
    words = Vocabulary(recipe)
    kept = [[m for m in words.select(p.marks, Kind.KNOWN) if rng.random() > 0.3] for p in whole]
    photos = [LabelledPhoto(p.path, tuple(m), p.dataset) for p, m in zip(whole, kept, strict=True)]
    found = find_unlabelled(photos, {photo.path for photo in photos}, recipe)
    taken = dict.fromkeys((Kind.KNOWN, Kind.STRANGER), 0)
    for photo in whole:
        boxes = [box for label, box in found.get(photo.path, ()) if label == FOUND_STRANGER]
        for kind in taken:
            truth = boxes_of(words.select(photo.marks, kind))
            taken[kind] += (match_by_centre(np.reshape(boxes, (-1, 4)), truth) >= 0).sum()
    # Of about 84 and 70.
    assert taken[Kind.KNOWN] <= 4
    assert taken[Kind.STRANGER] >= 30


def test_cards_with_no_by_catch_need_the_second_gate(trapline, tmp_path):
    cards = write_cards(tmp_path / "cards", range(3), {"whitefly": 9}, str)
    (tmp_path / "tiny.toml").write_text(f"second_gate = false\n{TINY}")
    options = "--config", tmp_path / "tiny.toml", "--detector", "starter"
    assert "another species" in trapline("train", cards, *options, "--out", tmp_path / "run").err
    assert "never written to" in trapline("train", cards, *options, "--out", cards / "run").err


def test_export_reports_on_cards_that_the_run_never_saw(careless):
    record, report = (
        read_record(careless / "run"),
        json.loads((careless / "run/report.json").read_text()),
    )
    assert [row["photo"] for row in report["cards"]["photos"]] == [
        path.name for path in record.test
    ]
    assert report["verdict"]["outcome"] != "pass"
    assert report["flaw"] is None
    assert load_bundle(careless / "bundle").manifest.figures["test"]["verdict"] == report["verdict"]


def test_a_released_run_is_exported_as_it_was(careless, tmp_path):
    run = shutil.copytree(careless / "run", tmp_path / "run")
    record = json.loads((run / "run.json").read_text())
    del record["format"], record["from_starter"], record["recipe"]["second_gate"]
    del record["recipe"]["detector"]["min_insect_px"]
    record["recipe"]["detector"]["min_scale"] = 0.3
    (run / "run.json").write_text(json.dumps(record))

    def dropout(bundle):
        weights = onnx.load(bundle / "classifier.onnx").graph.initializer
        (masks,) = (onnx.numpy_helper.to_array(one) for one in weights if one.name == "masks")
        return (masks[1:] == 0).mean()

    assert "second_gate" not in stage(run, tmp_path).manifest.figures
    assert "second_gate" in load_bundle(careless / "bundle").manifest.figures
    assert [dropout(tmp_path), dropout(careless / "bundle")] == pytest.approx([0.3, 0.1], abs=0.01)
    assert choose_recipe(Recipe(), "full", Earlier(run), False).detector.min_insect_px


def test_a_bundle_is_measured_on_any_set(careless, trapline, tmp_path, browser):
    # Flies get a label that the model lacks.
    labels = {"whitefly": "WF", "macrolophus": MIRID, "fly": "housefly"}
    cards = write_cards(tmp_path / "cards", [50, 51], UNSEEN, labels.get)
    (cards / "copy.jpg").write_bytes((cards / "card50.jpg").read_bytes())
    (cards / "copy.txt").write_text("")
    cv2.imwrite(str(cards / "card51.jpg"), cv2.imread(str(cards / "card51.jpg")) // 40)
    (noise := tmp_path / "noise").mkdir()
    cv2.imwrite(str(noise / "a.png"), np.random.default_rng(0).integers(0, 255, (40, 50, 3), "u1"))
    options = "--out", tmp_path, "--json", "--vote", 4, "--strangers", noise
    report = json.loads(trapline("evaluate", careless / "bundle", cards, *options).out)
    assert report == json.loads((tmp_path / "report.json").read_text())
    usable, dark = report["cards"]["photos"]
    assert usable["counted"] == Counter(careless / "bundle").count(cards / "card50.jpg").counts
    assert (dark["quality"], dark["counted"]) == ("dark", None)
    assert "refuses 1 of 2 as dark" in report["verdict"]["checks"][0]["finding"]
    assert report["cards"]["counts"]["whitefly"]["labelled"] == 12
    assert [one["named"]["of"] for one in report["strangers"].values()] == [4, 1]
    assert set(report["strangers"][str(noise)]["scores"]) == {"softmax", "mahalanobis", "energy"}
    assert (report["vote"]["passes"], report["vote"]["accuracy"]["of"]) == (100, 4)
    with browsing.tab(browser, browsing.PHONE) as page:
        # These tests give way to the trap's, so the deadline is five minutes.
        page.set_default_timeout(300_000)
        page.goto((tmp_path / "report.html").as_uri())
        assert MIRID in page.inner_text("body")
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        assert page.evaluate("[...document.images].filter(i => i.naturalWidth).length") >= 6


def test_measuring_a_bundle_loads_no_torch():
    modules = ", ".join(f"trapline_training.evaluation.{name}" for name in ("report", "trial"))
    script = f"import sys, {modules}; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


def test_wrong_names_fail_and_photos_it_has_seen_prove_nothing(careless, trapline, tmp_path):
    swapped = {"whitefly": MIRID, "macrolophus": "WF"}
    cards = write_cards(tmp_path / "cards", [60], UNSEEN, swapped.get)
    options = "--out", tmp_path, "--vote", 0
    assert "Do not act" in trapline("evaluate", careless / "bundle", cards, *options).out
    # Had that been its test at export, every use of it would say so.
    failed = shutil.copytree(careless / "bundle", tmp_path / "failed")
    figures = {"test": json.loads((tmp_path / "report.json").read_text())}
    write_manifest(load_bundle(failed).manifest.model_copy(update={"figures": figures}), failed)
    for command in (
        ("count", cards / "card60.jpg", "--json", "--model", failed),
        ("model", "install", failed, "--state", tmp_path / "state"),
    ):
        assert "do not act on its counts. Are its names right?" in trapline(*command).err
    seed = int(read_record(careless / "run").training[0].stem.removeprefix("card"))
    seen = write_cards(tmp_path / "seen", [seed], {"whitefly": 10, "macrolophus": 6, "fly": 4}, str)
    assert "these photos trained" in trapline("evaluate", careless / "bundle", seen, *options).out


@pytest.mark.parametrize("gate", ["softmax", "mahalanobis"])
def test_another_gate_changes_the_energy_and_no_vote(careless, tmp_path, gate, monkeypatch):
    # The second gate stays in the graph, but adds nothing to the score.
    monkeypatch.setattr("trapline_export.gate_graph.STEEPNESS", 0.0)
    parts = stage(careless / "run", tmp_path, gate).parts
    plain, gated = Subject(careless / "bundle"), Subject(tmp_path)
    examples = plain.cut(parts.test, Vocabulary(read_record(careless / "run").recipe))
    before, after = plain.answer(examples), gated.answer(examples)
    assert np.diff(after.logits) == pytest.approx(np.diff(before.logits), abs=1e-3)
    assert after.features == pytest.approx(before.features, abs=1e-5)
    scores = -np.logaddexp.reduce(after.logits, axis=1)
    if gate == "softmax":
        assert scores == pytest.approx(-np.abs(np.diff(before.logits)[:, 0]), abs=1e-2)
    else:
        assert np.median(scores[examples.targets < 0]) > scores[examples.targets >= 0].max()


def test_a_run_is_measured_on_its_own_photos_or_on_others(careless, trapline, tmp_path):
    cards = write_cards(tmp_path / "cards", [900], {"whitefly": 5, "macrolophus": 5}, str)
    options = "--json", "--vote=2", "--out", tmp_path / "report"
    own = json.loads(trapline("evaluate", careless / "run", "--dropout=everywhere", *options).out)
    assert own["vote"]["dropout"] == "everywhere"
    given = json.loads(trapline("evaluate", careless / "run", cards, *options).out)
    assert (given["photos"], given["vote"]["dropout"]) == (1, "head")
    assert not any("Mahalanobis" in note for note in given["notes"])
