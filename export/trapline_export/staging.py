"""Write a run's networks as FP32 graphs, with a calibrated manifest."""

import logging
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from torch import nn

from trapline.bundle import (
    CLASSIFIER,
    DETECTOR,
    MANIFEST,
    STARTER,
    ClassifierSpec,
    DetectorSpec,
    Manifest,
    load_bundle,
    sha256_of,
)
from trapline.errors import ConfigError
from trapline.runners import Runner
from trapline.runners.onnx_runtime import OnnxRunner
from trapline.vision.crop import crop
from trapline.vision.scale import to_scan
from trapline_export import calibrate
from trapline_export.agreement import Runners
from trapline_export.gates import Gate, MahalanobisScore, SoftmaxScore
from trapline_export.graphs import torch_runner, verify_graph, write_graph
from trapline_training.classifier.examples import cut_examples
from trapline_training.classifier.network import Voter
from trapline_training.data.labels import Kind, Vocabulary
from trapline_training.data.split import Split, classes_of, named_like
from trapline_training.recipe import STARTER_DETECTOR, Recipe
from trapline_training.record import RunRecord, load_classifier, load_detector, read_record

log = logging.getLogger(__name__)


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
    manifest = _calibrated_manifest(record, parts, gate, folder)
    write_manifest(manifest, folder)
    return Staged(recipe, parts, manifest, sources)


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


def _calibrated_manifest(record: RunRecord, parts: Split, gate: Gate, folder: Path) -> Manifest:
    recipe, vocabulary = record.recipe, Vocabulary(record.recipe)
    borrows = recipe.detector.model == STARTER_DETECTOR
    lender = load_bundle(STARTER).manifest if borrows or record.from_starter else None
    runners: Runners = {
        "detector": OnnxRunner(folder / DETECTOR),
        "classifier": OnnxRunner(folder / CLASSIFIER),
    }
    surveys = [calibrate.survey(photo, runners, recipe) for photo in parts.calibration]
    cards = [survey for survey in surveys if survey.photo.is_card]
    known = calibrate.energies_of(surveys, Kind.KNOWN, vocabulary)
    unsorted = named_like(parts.calibration, recipe.unsorted)
    sure = [survey for survey in surveys if survey.photo not in unsorted]
    strangers = calibrate.energies_of(sure, Kind.STRANGER, vocabulary)
    threshold = calibrate.energy_threshold(known, strangers)
    counts = {
        "known": len(known),
        "known_refused": int((known > threshold).sum()),
        "strangers": len(strangers),
        "strangers_passed": int((strangers <= threshold).sum()),
    }
    log.info(
        "calibration: the gate refuses %(known_refused)d of %(known)d known insects and passes "
        "%(strangers_passed)d of %(strangers)d others",
        counts,
    )
    return Manifest(
        name=recipe.name,
        species=vocabulary.species,
        detector=DetectorSpec(
            sha256=sha256_of(folder / DETECTOR),
            scan_megapixels=recipe.detector.scan_megapixels,
            min_scale=recipe.detector.min_scale,
            threshold=(
                lender.detector.threshold
                if lender and borrows
                else calibrate.detection_threshold(cards, vocabulary)
            ),
        ),
        classifier=ClassifierSpec(
            sha256=sha256_of(folder / CLASSIFIER),
            crop_px=recipe.classifier.side_px,
            crop_margin=recipe.classifier.crop_margin,
            energy_threshold=threshold,
        ),
        grey_photos=calibrate.are_grey(photo.read() for photo in parts.calibration),
        figures={
            "calibration": {
                "note": "These photos chose the thresholds, so this is not a measure of accuracy.",
                "gate": gate,
                "photos": [survey.photo.path.name for survey in cards],
                **counts,
            },
            "training": training_figures(recipe, parts, lender),
        },
        credits=(*recipe.credits, *(lender.credits if lender else ())),
    )


def training_figures(recipe: Recipe, parts: Split, lender: Manifest | None) -> dict[str, Any]:
    """What `trapline evaluate` needs to know. The lender is the bundle whose weights it took."""
    vocabulary = Vocabulary(recipe)
    sizes = classes_of(parts.training, vocabulary)
    seen = {photo.fingerprint for photo in parts.training + parts.calibration}
    seen.update(lender.figures["training"]["photos"].split() if lender else ())
    return {
        "examples": {label: sizes[label] for label in vocabulary.labels},
        "labels": {label: species.label for label, species in recipe.species.items()},
        "photos": " ".join(sorted(seen)),
    }
