"""From labelled folders to a run's checkpoints."""

import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch

from trapline.files import make_folder, write_whole
from trapline.labels.folder import read_folders
from trapline.labels.photos import DataError, LabelledPhoto, Shot
from trapline_training import ranks
from trapline_training.classifier.batches import ExampleDraw
from trapline_training.classifier.crops import CropMaker
from trapline_training.classifier.examples import cut_examples
from trapline_training.classifier.network import Classifier
from trapline_training.classifier.train import aim_head, train_classifier
from trapline_training.data.labels import Vocabulary
from trapline_training.data.library import Library
from trapline_training.data.sheet import write_sheet
from trapline_training.data.split import CALIBRATION, TRAINING, classes_of, sorted_only
from trapline_training.data.unlabelled import Found, find_unlabelled, only_found, with_found
from trapline_training.detector.network import Detector, new_detector
from trapline_training.detector.train import train_detector
from trapline_training.earlier import Earlier
from trapline_training.estimate import announce, classifier_seconds, detector_seconds, sample_tiles
from trapline_training.plan import check_apart, plan, resumed, tunes_starter
from trapline_training.recipe import RECORD, STARTER_DETECTOR, Recipe
from trapline_training.record import RunRecord
from trapline_training.recovery import fit_batch_norms
from trapline_training.starter import starter_classifier, starter_detector

log = logging.getLogger(__name__)

FOUND_SHEET = "unlabelled.annotated.jpg"
# So many give the batch norms of a trained network the statistics of the new data.
_SAMPLE_TILES, _SAMPLE_CROPS = 32, 96


def train(
    data: Sequence[Path],
    folder: Path,
    recipe: Recipe,
    species_file: Path | None = None,
    earlier: Earlier | None = None,
    from_starter: bool = False,
) -> None:
    """Train both networks into a folder, or finish the run that is already there."""
    folders = tuple(
        dict.fromkeys([*(earlier.record.data if earlier else ()), *map(Path.resolve, data)])
    )
    check_apart(folder, folders, earlier)
    photos = read_folders(folders)
    record = ranks.on_first(
        lambda: plan(photos, folders, recipe, species_file, earlier, from_starter)
    )
    recipe, saved = record.recipe, ranks.on_first(lambda: resumed(folder, record))
    # Both are built first, so that a wrong model name fails at once.
    detector, classifier, new_species = _first_networks(recipe, earlier, from_starter)

    parts, settings = record.parts, recipe.classifier
    found = ranks.on_first(lambda: _begin(folder, record, photos, saved))
    training, calibration = (
        [photo for photo in with_found(photos, found) if parts[photo.path] == part]
        for part in (TRAINING, CALIBRATION)
    )
    if detector and earlier and earlier.detector_serves(training, recipe):
        ranks.on_first(lambda: earlier.copy_detector(folder))
        detector = None
    composes = settings.views == "trapline" and any(p.shot is not Shot.PICTURE for p in training)
    library = Library(training, recipe) if detector or composes else None
    scenery = library if composes else None
    finish_only = not recipe.detector.steps or (earlier is not None and earlier.has_detector)

    seconds = {}
    if detector and library:
        seconds["detector"] = detector_seconds(detector, library, recipe, folder, finish_only)
    announce({**seconds, "classifier": classifier_seconds(classifier, scenery, recipe, folder)})
    if detector and library:
        if tunes_starter(recipe, earlier, from_starter):
            fit_batch_norms(detector, sample_tiles(library, recipe, _SAMPLE_TILES))
        train_detector(detector, library, recipe, folder, finish_only)
    fit_classifier(classifier, recipe, training, calibration, scenery, folder, new_species)


def _first_networks(
    recipe: Recipe, earlier: Earlier | None, from_starter: bool
) -> tuple[Detector | None, Classifier, list[int] | None]:
    """Return the networks as training finds them, and the new species if weights are handed on."""
    torch.manual_seed(recipe.seed)
    detector, settings, labels = None, recipe.classifier, Vocabulary(recipe).labels
    if tunes_starter(recipe, earlier, from_starter):
        detector = starter_detector()
    elif recipe.detector.model != STARTER_DETECTOR:
        detector = new_detector(recipe.detector)
    downloads = settings.pretrained and not (earlier or from_starter)
    classifier = Classifier(settings, len(labels), downloads)
    if not from_starter:
        new_species = earlier.hand_on(detector, classifier, recipe) if earlier else None
        return detector, classifier, new_species
    old, old_labels = starter_classifier()
    if lost := [label for label in old_labels if label not in labels]:
        text = "the data has no %s, so the bundle will not name them; `trapline teach` keeps them"
        log.warning(text, ", ".join(lost))
    return detector, classifier, classifier.take_weights(old, old_labels, labels)


def fit_classifier(
    classifier: Classifier,
    recipe: Recipe,
    training: list[LabelledPhoto],
    calibration: list[LabelledPhoto],
    scenery: Library | None,
    folder: Path,
    new_species: list[int] | None = None,
) -> None:
    """`new_species` are the outputs without weights, where the rest are handed on."""
    settings, vocabulary = recipe.classifier, Vocabulary(recipe)
    examples, validation = (
        cut_examples(
            sorted_only(training, recipe), vocabulary, settings.side_px, settings.training_margin
        ),
        cut_examples(
            calibration if settings.keep == "best" else [],
            vocabulary,
            settings.side_px,
            settings.crop_margin,
        ),
    )
    scenes = CropMaker(scenery, settings, vocabulary.labels) if scenery else None
    if new_species is not None:
        draw, rng = scenes or ExampleDraw(examples, settings), np.random.default_rng(recipe.seed)
        fit_batch_norms(classifier, np.stack([draw(rng)[0] for _ in range(_SAMPLE_CROPS)]))
    if settings.pretrained or new_species is not None:
        every = list(range(len(vocabulary.species)))
        aim_head(classifier, examples, every if new_species is None else new_species)
    train_classifier(classifier, settings, examples, validation, recipe.seed, folder, scenes)


def _begin(
    folder: Path, record: RunRecord, photos: list[LabelledPhoto], saved: RunRecord | None
) -> Found:
    """Find the unlabelled insects, unless the run already has, and write its record."""
    recipe, vocabulary = record.recipe, Vocabulary(record.recipe)
    sizes = map(len, (record.training, record.calibration, record.test))
    log.info("%d photos to train on, %d to calibrate and %d to test", *sizes)
    found = saved.found if saved else find_unlabelled(photos, set(record.training), recipe)
    learned = set(record.training)
    training = [photo for photo in with_found(photos, found) if photo.path in learned]
    has_strangers = recipe.second_gate or "" in classes_of(training, vocabulary)
    if any(photo.is_card for photo in training) and not has_strangers:
        raise DataError(
            "no training photo shows an insect of another species, so the gate cannot learn to "
            "refuse one; add cards with by-catch, or leave `second_gate` on"
        )
    make_folder(folder)
    if found and not saved:
        write_sheet(only_found(photos, found), folder / FOUND_SHEET)
        log.info("the unlabelled insects are pictured in %s", folder / FOUND_SHEET)
    whole = record.model_copy(update={"found": found})
    write_whole(folder / RECORD, whole.model_dump_json(indent=2).encode())
    return found
