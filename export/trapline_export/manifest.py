"""Make a bundle's manifest: its calibrated thresholds, and what it has learned from."""

import logging
from pathlib import Path
from typing import Any

from trapline.bundle import (
    CLASSIFIER,
    DETECTOR,
    STARTER,
    ClassifierSpec,
    DetectorSpec,
    Manifest,
    load_bundle,
    sha256_of,
)
from trapline.runners.onnx_runtime import OnnxRunner
from trapline.vision.quality import is_grey
from trapline_export import calibrate
from trapline_export.agreement import Runners
from trapline_export.gates import Gate
from trapline_training.data.labels import Kind, Vocabulary
from trapline_training.data.split import Split, classes_of, named_like
from trapline_training.recipe import STARTER_DETECTOR, Recipe
from trapline_training.record import (
    RunRecord,
)

log = logging.getLogger(__name__)


def calibrated_manifest(record: RunRecord, parts: Split, gate: Gate, folder: Path) -> Manifest:
    recipe, vocabulary = record.recipe, Vocabulary(record.recipe)
    borrows = recipe.detector.model == STARTER_DETECTOR
    lender = load_bundle(STARTER).manifest if borrows or record.from_starter else None
    runners: Runners = {
        "detector": OnnxRunner(folder / DETECTOR),
        "classifier": OnnxRunner(folder / CLASSIFIER),
    }
    surveys = [calibrate.survey(photo, runners, recipe) for photo in parts.calibration]
    cards = [survey for survey in surveys if survey.photo.is_card]
    turned = calibrate.energies_of(surveys, Kind.KNOWN, vocabulary)
    known = turned.mean(axis=1)
    unsorted = named_like(parts.calibration, recipe.unsorted)
    sure = [survey for survey in surveys if survey.photo not in unsorted]
    strangers = calibrate.energies_of(sure, Kind.STRANGER, vocabulary).mean(axis=1)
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
    detector = DetectorSpec(
        sha256=sha256_of(folder / DETECTOR),
        scan_megapixels=recipe.detector.scan_megapixels,
        min_scale=recipe.detector.min_scale,
        threshold=(
            lender.detector.threshold
            if lender and borrows
            else calibrate.detection_threshold(cards, vocabulary)
        ),
    )
    return Manifest(
        name=recipe.name,
        species=vocabulary.species,
        detector=detector,
        classifier=ClassifierSpec(
            sha256=sha256_of(folder / CLASSIFIER),
            crop_px=recipe.classifier.side_px,
            crop_margin=recipe.classifier.crop_margin,
            energy_threshold=threshold,
            clear_energy=calibrate.clear_energy(turned),
        ),
        grey_photos=all(is_grey(photo.read(), detector) for photo in parts.calibration),
        half_size_photos=recipe.half_size_photos,
        figures={
            "calibration": {
                "note": "These photos chose the thresholds, so this is not a measure of accuracy.",
                "gate": gate,
                "photos": [survey.photo.path.name for survey in cards],
                **counts,
            },
            "training": _training_figures(recipe, parts, lender),
        },
        credits=(*recipe.credits, *(lender.credits if lender else ())),
    )


def _training_figures(recipe: Recipe, parts: Split, lender: Manifest | None) -> dict[str, Any]:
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
