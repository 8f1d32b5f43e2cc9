"""Choose the thresholds, from the exported networks' answers on the calibration cards."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from trapline.arrays import Boxes, Floats
from trapline.bundle import USUAL_CLEAR_ENERGY, DetectorSpec
from trapline.labels.photos import DataError, LabelledPhoto
from trapline.runners import Runner
from trapline.vision.boxes import centres, contains
from trapline.vision.crop import crop
from trapline.vision.framing import FramedPhoto, read_framed
from trapline.vision.photo import Photo
from trapline.vision.vote import ROUND_VIEWS, turned_energies
from trapline_export.agreement import Runners, detect_on_card
from trapline_training.data.blemishes import find_specks
from trapline_training.data.labels import Kind, Vocabulary
from trapline_training.data.split import named_like, sorted_only
from trapline_training.recipe import Recipe
from trapline_training.scoring import Tally, boxes_of, f1, match_by_centre, score_detection

DETECTION_THRESHOLDS = np.arange(0.15, 0.751, 0.01).round(2)
# A missed insect is never reported, while a false detection mostly ends as an abstention.
MISS_COST = 1.5
# Naming a stranger is this many times worse than abstaining on a known insect.
STRANGER_COST = 2.0
# With fewer strangers to go by, the gate lets this share of the known insects pass.
MIN_STRANGERS, BLIND_PASS_SHARE = 3, 0.9
# Calibration sets are small, so both choices are smoothed over about this much.
_SCORE_WIDTH = 0.06
_ENERGY_WIDTH = 0.5
_SAME_COST = 0.005
# One view's energy must lie this often within the clear margin of the mean of all turns. Fewer
# insects than the second say too little, and no margin is narrower than the third.
_CLEAR_SHARE, _MIN_CLEAR_INSECTS, _LEAST_CLEAR_ENERGY = 0.9, 20, 0.5


@dataclass(frozen=True)
class Survey:
    """Everything that the detector might report on one photo."""

    photo: LabelledPhoto
    boxes: Boxes
    scores: Floats
    # Boxes x turns.
    energies: Floats


def survey(photo: LabelledPhoto, runners: Runners, recipe: Recipe) -> Survey:
    if photo.is_card:
        spec = DetectorSpec.model_construct(**recipe.detector.scan)
        framed = read_framed(photo.path, spec, recipe.half_size_photos)
        boxes, scores = _detect_on_card(photo, framed, runners["detector"], recipe)
        seen = framed.photo
    else:
        boxes, scores = boxes_of(photo.marks), np.ones(len(photo.marks))
        seen = Photo.of(photo.read())
    side, margin = recipe.classifier.side_px, recipe.classifier.crop_margin
    # Only labelled insects choose the gate's threshold, and on unsorted cards only named ones.
    (judged,) = sorted_only([photo], recipe)
    energies = np.full((len(boxes), ROUND_VIEWS), np.nan)
    for row in np.flatnonzero(
        contains(boxes_of(judged.marks), centres(boxes)[:, None]).any(axis=1)
    ):
        cut = crop(seen.pixels, seen.in_pixels(boxes[row]), side, margin)
        energies[row] = turned_energies(runners["classifier"], cut)
    return Survey(photo, boxes, scores, energies)


def _detect_on_card(
    photo: LabelledPhoto, framed: FramedPhoto, detector: Runner, recipe: Recipe
) -> tuple[Boxes, Floats]:
    """Scan as the trap does, and keep whatever any threshold would."""
    lowest, (seen, framing) = float(DETECTION_THRESHOLDS[0]), framed
    boxes, scores = detect_on_card(detector, framing.viewport.scan(seen), framing, lowest)
    if not named_like([photo], recipe.unsorted):
        return boxes, scores
    # As in training, an unlabelled speck is neither right nor wrong.
    specks = find_specks(seen.pixels, framing.viewport.scale * seen.shrink) * seen.shrink
    on_speck = contains(specks, centres(boxes)[:, None]).any(axis=1)
    kept = ~on_speck | (match_by_centre(boxes, boxes_of(photo.marks)) >= 0)
    return boxes[kept], scores[kept]


def detection_threshold(surveys: list[Survey], vocabulary: Vocabulary) -> float:
    """Maximise an F-score that favours recall, with each labelled set weighing the same."""
    curve = []
    for threshold in DETECTION_THRESHOLDS:
        tallies: dict[object, Tally] = defaultdict(Tally)
        for survey in surveys:
            found = survey.boxes[survey.scores >= threshold]
            tallies[survey.photo.dataset].update(
                score_detection(found, survey.photo.marks, vocabulary, min_iou=None)
            )
        scores = [f1(t["hits"], t["false"], MISS_COST * t["missed"]) for t in tallies.values()]
        curve.append(np.mean(scores))
    apart = DETECTION_THRESHOLDS[:, None] - DETECTION_THRESHOLDS
    weights = np.exp(-0.5 * (apart / _SCORE_WIDTH) ** 2)
    return float(DETECTION_THRESHOLDS[np.argmax(weights @ curve / weights.sum(axis=1))])


def energies_of(surveys: list[Survey], kind: Kind, vocabulary: Vocabulary) -> Floats:
    """Return, for each labelled insect of a kind that was found, its energy in each turn."""
    energies = []
    for survey in surveys:
        marks = vocabulary.select(survey.photo.marks, kind)
        energies.append(survey.energies[match_by_centre(survey.boxes, boxes_of(marks)) >= 0])
    return np.concatenate(energies)


def energy_threshold(known: Floats, strangers: Floats) -> float:
    """Return the strictest threshold that costs about as little as any.

    Strangers to come are less like the training outliers than the calibration cards' are, so
    where the two sets part cleanly, the gap between them belongs to the strangers.
    """
    if not len(known):
        raise DataError(
            "on the calibration cards the detector finds no known insect; train for more steps"
        )
    if len(strangers) < MIN_STRANGERS:
        return round(float(np.quantile(known, BLIND_PASS_SHARE)), 3)
    candidates = np.linspace(np.median(known), np.median(strangers), 201)[:, None]
    refused = 1 + np.tanh((known - candidates) / (2 * _ENERGY_WIDTH))
    passed = 1 + np.tanh((candidates - strangers) / (2 * _ENERGY_WIDTH))
    cost = refused.mean(axis=1) + STRANGER_COST * passed.mean(axis=1)
    return round(float(candidates[cost <= cost.min() + _SAME_COST].min()), 3)


def clear_energy(known: Floats) -> float:
    """Return how far one view's energy may lie from the mean of all turns, for known insects."""
    if len(known) < _MIN_CLEAR_INSECTS:
        return USUAL_CLEAR_ENERGY
    slip = np.quantile(np.abs(known - known.mean(axis=1, keepdims=True)), _CLEAR_SHARE)
    return round(float(np.clip(slip, _LEAST_CLEAR_ENERGY, USUAL_CLEAR_ENERGY)), 2)
