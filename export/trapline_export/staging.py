"""Write a run's networks as FP32 graphs, with a calibrated manifest."""

import shutil
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from torch import nn

from trapline.bundle import (
    CLASSIFIER,
    DETECTOR,
    MANIFEST,
    STARTER,
    USUAL_CLEAR_ENERGY,
    Manifest,
    sha256_of,
)
from trapline.errors import ConfigError
from trapline.runners import Runner
from trapline.runners.onnx_runtime import OnnxRunner
from trapline.vision.crop import crop
from trapline.vision.scale import to_scan
from trapline_export.agreement import Runners
from trapline_export.gates import Gate, MahalanobisScore, SoftmaxScore
from trapline_export.graphs import torch_runner, verify_graph, write_graph
from trapline_export.manifest import calibrated_manifest
from trapline_export.second_gate import add_second_gate
from trapline_training.classifier.examples import cut_examples
from trapline_training.classifier.network import Voter
from trapline_training.data.labels import Vocabulary
from trapline_training.data.split import Split, sorted_only
from trapline_training.recipe import Recipe
from trapline_training.record import (
    FIRST_FORMAT,
    RunRecord,
    load_classifier,
    load_detector,
    read_record,
)


@dataclass(frozen=True)
class Staged:
    recipe: Recipe
    parts: Split
    manifest: Manifest
    # The networks that the graphs were written from.
    sources: Runners


def stage(run: Path, folder: Path, gate: Gate = "energy") -> Staged:
    """The folder becomes a bundle, though its decisions are not yet checked against torch's."""
    record = read_record(run)
    if gate == "softmax" and len(Vocabulary(record.recipe).species) == 1:
        raise ConfigError("with one species softmax is always 1, so it cannot be the gate")
    recipe, parts = record.recipe, record.photos()
    sources: Runners = {
        "detector": _write_detector(run, recipe, parts, folder),
        "classifier": _write_classifier(run, record, parts, gate, folder),
    }
    manifest = calibrated_manifest(record, parts, gate, folder)
    staged = Staged(recipe, parts, manifest, sources)
    # It is added after the calibration, which would else open the first gate to make up for it.
    if recipe.second_gate and record.format > FIRST_FORMAT:
        staged = _with_second_gate(staged, folder)
    write_manifest(staged.manifest, folder)
    return staged


def _with_second_gate(staged: Staged, folder: Path) -> Staged:
    graph, manifest, parts = folder / CLASSIFIER, staged.manifest, staged.parts
    photos = sorted_only(parts.training + parts.calibration, staged.recipe)
    gate = add_second_gate(graph, staged.sources["classifier"], staged.recipe, photos)
    # The clear margin was measured on the first gate alone.
    spec = {"sha256": sha256_of(graph), "clear_energy": USUAL_CLEAR_ENERGY}
    changes = {
        "classifier": manifest.classifier.model_copy(update=spec),
        "figures": {**manifest.figures, "second_gate": gate.figures},
    }
    sources: Runners = {**staged.sources, "classifier": gate.source}
    return replace(staged, manifest=manifest.model_copy(update=changes), sources=sources)


def write_manifest(manifest: Manifest, folder: Path) -> None:
    (folder / MANIFEST).write_text(manifest.model_dump_json(indent=2) + "\n", encoding="utf-8")


def _write_detector(run: Path, recipe: Recipe, parts: Split, folder: Path) -> Runner:
    if (detector := load_detector(run, recipe)) is None:
        return OnnxRunner(Path(shutil.copy(STARTER / DETECTOR, folder)))
    write_graph(detector, folder / DETECTOR, recipe.detector.tile_px, any_size=True)
    card = next(photo for photo in parts.calibration if photo.is_card).read()
    scan = to_scan(card, recipe.detector.scan_megapixels, recipe.detector.min_scale)
    verify_graph(detector, folder / DETECTOR, scan[None, :768, :1024])
    return torch_runner(detector)


def _write_classifier(
    run: Path, record: RunRecord, parts: Split, gate: Gate, folder: Path
) -> Runner:
    recipe = record.recipe
    classifier = load_classifier(run, recipe)
    side, margin = recipe.classifier.side_px, recipe.classifier.crop_margin
    score: nn.Module | None = SoftmaxScore() if gate == "softmax" else None
    if gate == "mahalanobis":
        known = cut_examples(parts.training, Vocabulary(recipe), side, margin).known
        score = MahalanobisScore(classifier, known)
    voter = Voter(classifier, record.vote_dropout, score)
    write_graph(voter, folder / CLASSIFIER, side, any_size=False)
    sample = next(photo for photo in parts.calibration if photo.marks)
    pixels = sample.read()
    crops = np.stack([crop(pixels, mark.box, side, margin) for mark in sample.marks[:32]])
    verify_graph(voter, folder / CLASSIFIER, crops)
    return torch_runner(voter)
