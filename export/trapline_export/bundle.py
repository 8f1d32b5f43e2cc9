"""Build a bundle from a run."""

import itertools
import logging
import tempfile
from pathlib import Path

import numpy as np

from trapline.bundle import (
    CLASSIFIER,
    DETECTOR,
    MANIFEST,
    NETWORKS,
    ClassifierSpec,
    DetectorSpec,
    Manifest,
    Precision,
    bundle_files,
    graph_file,
    sha256_of,
)
from trapline.files import make_folder
from trapline.runners.onnx_runtime import OnnxRunner
from trapline.runners.tensor_rt.gpu import Gpu
from trapline.vision.crop import crop
from trapline.vision.detect import detect
from trapline.vision.photo import read_photo
from trapline.vision.scale import to_scan
from trapline.vision.vote import gate_energy
from trapline_export import calibrate
from trapline_export.agreement import Runners
from trapline_export.graphs import torch_runner, verify_graph, write_graph
from trapline_export.variants import Trials, spread
from trapline_training.classifier.network import Voter
from trapline_training.data.labels import Kind, LabelledPhoto, Vocabulary
from trapline_training.recipe import Recipe
from trapline_training.run import load_networks, read_record

log = logging.getLogger(__name__)

LOWER_PRECISIONS: tuple[Precision, ...] = ("fp16", "int8")
# The calibration cards alone hold too few insects to tell 99% from 98%.
EXTRA_CHECK_PHOTOS = 6
INT8_RANGE_PHOTOS = 6


def export(run: Path, out: Path, int8: bool = False, gpu: Gpu | None = None) -> Manifest:
    """Write the bundle's files into `out`, once all are calibrated and verified."""
    record = read_record(run)
    photos = record.calibration_photos()
    make_folder(out)
    with tempfile.TemporaryDirectory(dir=out, prefix=".") as scratch:
        staged = Path(scratch)
        sample = next(photo for photo in photos if photo.marks)
        torch = _write_graphs(run, record.recipe, sample, staged)
        manifest = _calibrated_manifest(record.recipe, photos, staged)
        # Apart, so that INT8 is not checked on the photos that it was fitted to.
        checked = [*record.calibration, *spread(record.training[1::2], EXTRA_CHECK_PHOTOS)]
        ranged = spread(record.training[::2], INT8_RANGE_PHOTOS)
        trials = Trials(staged, manifest, torch, checked, gpu)
        for network in NETWORKS:
            trials.add_fp16(network)
        for network in NETWORKS if int8 else ():
            trials.add_int8(network, ranged)
        figures = {**manifest.figures, "agreement": trials.figures}
        manifest = manifest.model_copy(
            update={"variants": tuple(trials.variants), "figures": figures}
        )
        (staged / MANIFEST).write_text(manifest.model_dump_json(indent=2) + "\n", encoding="utf-8")
        # An earlier export may have left variants that this one does not have.
        for network, precision in itertools.product(NETWORKS, LOWER_PRECISIONS):
            (out / graph_file(network, precision)).unlink(missing_ok=True)
        for name in bundle_files(manifest):
            (staged / name).replace(out / name)
    return manifest


def _write_graphs(run: Path, recipe: Recipe, sample: LabelledPhoto, folder: Path) -> Runners:
    """Return the networks that they were written from."""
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
    return {"detector": torch_runner(detector), "classifier": torch_runner(voter)}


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
