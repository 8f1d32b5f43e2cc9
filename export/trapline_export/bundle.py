"""Build a bundle from a run."""

import logging
import tempfile
from pathlib import Path

import numpy as np

from trapline.bundle import (
    CLASSIFIER,
    DETECTOR,
    MANIFEST,
    ClassifierSpec,
    DetectorSpec,
    Manifest,
    sha256_of,
)
from trapline.files import make_folder
from trapline.runners.onnx_runtime import OnnxRunner
from trapline.vision.crop import crop
from trapline.vision.detect import detect
from trapline.vision.photo import read_photo
from trapline.vision.scale import to_scan
from trapline.vision.vote import gate_energy
from trapline_export import calibrate
from trapline_export.graphs import verify_graph, write_graph
from trapline_training.classifier.network import Voter
from trapline_training.data.labels import Kind, LabelledPhoto, Vocabulary
from trapline_training.recipe import Recipe
from trapline_training.run import load_networks, read_record

log = logging.getLogger(__name__)


def export(run: Path, out: Path) -> Manifest:
    """Write the bundle's three files into `out`, once all are calibrated and verified."""
    record = read_record(run)
    photos = record.calibration_photos()
    make_folder(out)
    with tempfile.TemporaryDirectory(dir=out, prefix=".") as scratch:
        staged = Path(scratch)
        _write_graphs(run, record.recipe, next(photo for photo in photos if photo.marks), staged)
        manifest = _calibrated_manifest(record.recipe, photos, staged)
        (staged / MANIFEST).write_text(manifest.model_dump_json(indent=2) + "\n", encoding="utf-8")
        for name in (DETECTOR, CLASSIFIER, MANIFEST):
            (staged / name).replace(out / name)
    return manifest


def _write_graphs(run: Path, recipe: Recipe, sample: LabelledPhoto, folder: Path) -> None:
    detector, classifier = load_networks(run, recipe)
    pixels = read_photo(sample.path)
    write_graph(detector, folder / DETECTOR, recipe.detector.tile_px, any_size=True)
    scan = to_scan(pixels, recipe.detector.scan_megapixels, recipe.detector.min_scale)
    verify_graph(detector, folder / DETECTOR, scan[None, :768, :1024])

    side, margin = recipe.classifier.crop_px, recipe.classifier.crop_margin
    voter = Voter(classifier)
    write_graph(voter, folder / CLASSIFIER, side, any_size=False)
    crops = np.stack([crop(pixels, mark.box, side, margin) for mark in sample.marks[:32]])
    verify_graph(voter, folder / CLASSIFIER, crops)


def _survey(recipe: Recipe, photos: list[LabelledPhoto], folder: Path) -> list[calibrate.Survey]:
    detector, classifier = OnnxRunner(folder / DETECTOR), OnnxRunner(folder / CLASSIFIER)
    side, margin = recipe.classifier.crop_px, recipe.classifier.crop_margin
    surveys = []
    for photo in photos:
        pixels = read_photo(photo.path)
        scan = to_scan(pixels, recipe.detector.scan_megapixels, recipe.detector.min_scale)
        size = pixels.shape[1], pixels.shape[0]
        boxes, scores = detect(detector, scan, calibrate.DETECTION_THRESHOLDS[0], size)
        kept = scores >= calibrate.DETECTION_THRESHOLDS[0]
        boxes, scores = boxes[kept], scores[kept]
        energies = np.array(
            [gate_energy(classifier, crop(pixels, box, side, margin)) for box in boxes]
        )
        surveys.append(calibrate.Survey(photo, boxes, scores, energies))
    return surveys


def _calibrated_manifest(recipe: Recipe, photos: list[LabelledPhoto], folder: Path) -> Manifest:
    vocabulary = Vocabulary(recipe)
    surveys = _survey(recipe, photos, folder)
    known = calibrate.energies_of(surveys, Kind.KNOWN, vocabulary)
    strangers = calibrate.energies_of(surveys, Kind.STRANGER, vocabulary)
    gate = calibrate.energy_threshold(known, strangers)
    refused, passed = int((known > gate).sum()), int((strangers <= gate).sum())
    log.info(
        "calibration: the gate refuses %d of %d known insects and passes %d of %d others",
        refused,
        len(known),
        passed,
        len(strangers),
    )
    return Manifest(
        name=recipe.name,
        species=vocabulary.species,
        detector=DetectorSpec(
            sha256=sha256_of(folder / DETECTOR),
            scan_megapixels=recipe.detector.scan_megapixels,
            min_scale=recipe.detector.min_scale,
            threshold=calibrate.detection_threshold(surveys, vocabulary),
        ),
        classifier=ClassifierSpec(
            sha256=sha256_of(folder / CLASSIFIER),
            crop_px=recipe.classifier.crop_px,
            crop_margin=recipe.classifier.crop_margin,
            energy_threshold=gate,
        ),
        figures={
            "calibration": {
                "note": "These photos chose the thresholds, so this is not a measure of accuracy.",
                "photos": [photo.path.name for photo in photos],
                "known": len(known),
                "known_refused": refused,
                "strangers": len(strangers),
                "strangers_passed": passed,
            }
        },
        credits=recipe.credits,
    )
