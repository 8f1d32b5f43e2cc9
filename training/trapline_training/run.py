"""From labelled folders to a run's checkpoints."""

import hashlib
import logging
from collections.abc import Sequence
from pathlib import Path

import torch

from trapline.errors import ConfigError
from trapline.files import make_folder, write_whole
from trapline.labels.folder import read_folders, refuse_inside
from trapline.labels.photos import DataError, LabelledPhoto, Shot
from trapline.labels.species import species_files
from trapline_training import ranks
from trapline_training.classifier.crops import CropMaker
from trapline_training.classifier.examples import cut_examples
from trapline_training.classifier.network import Classifier
from trapline_training.classifier.train import aim_head, train_classifier
from trapline_training.data.labels import Vocabulary, with_species
from trapline_training.data.library import Library
from trapline_training.data.sheet import write_sheet
from trapline_training.data.species_file import with_species_files
from trapline_training.data.split import CALIBRATION, TRAINING, classes_of, sorted_only, split
from trapline_training.data.unlabelled import Found, find_unlabelled, only_found, with_found
from trapline_training.detector.network import new_detector
from trapline_training.detector.train import train_detector
from trapline_training.earlier import Earlier
from trapline_training.recipe import RECORD, STARTER_DETECTOR, Recipe
from trapline_training.record import RunRecord, read_record

log = logging.getLogger(__name__)

FOUND_SHEET = "unlabelled.annotated.jpg"


def train(
    data: Sequence[Path],
    folder: Path,
    recipe: Recipe,
    species_file: Path | None = None,
    earlier: Earlier | None = None,
) -> None:
    """Train both networks into a folder, or finish the run that is already there."""
    folders = tuple(
        dict.fromkeys([*(earlier.record.data if earlier else ()), *map(Path.resolve, data)])
    )
    _check_apart(folder, folders, earlier)
    photos = read_folders(folders)
    record = ranks.on_first(lambda: _plan(photos, folders, recipe, species_file, earlier))
    recipe, vocabulary = record.recipe, Vocabulary(record.recipe)
    saved = ranks.on_first(lambda: _resumed(folder, record))

    # Both are built first, so that a wrong model name fails at once.
    torch.manual_seed(recipe.seed)
    detector = None if recipe.detector.model == STARTER_DETECTOR else new_detector(recipe.detector)
    settings = recipe.classifier
    classifier = Classifier(settings, len(vocabulary.species), settings.pretrained and not earlier)
    new_species = earlier.hand_on(detector, classifier, recipe) if earlier else None

    parts = record.parts
    found = ranks.on_first(lambda: _begin(folder, record, photos, saved))
    training, calibration = (
        [photo for photo in with_found(photos, found) if parts[photo.path] == part]
        for part in (TRAINING, CALIBRATION)
    )
    composes = settings.views == "trapline" and any(p.shot is not Shot.PICTURE for p in training)
    library = Library(training, recipe) if detector or composes else None
    if detector and library:
        tuned = earlier is not None and earlier.has_detector
        if earlier and tuned and not earlier.has_new_cards(training):
            ranks.on_first(lambda: earlier.copy_detector(folder))
        else:
            train_detector(detector, library, recipe, folder, finish_only=tuned)
    scenery = library if composes else None
    fit_classifier(classifier, recipe, training, calibration, scenery, folder, new_species)


def fit_classifier(
    classifier: Classifier,
    recipe: Recipe,
    training: list[LabelledPhoto],
    calibration: list[LabelledPhoto],
    scenery: Library | None,
    folder: Path,
    new_species: list[int] | None = None,
) -> None:
    """`new_species` are the outputs without weights, where the rest come from an earlier run."""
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
    if settings.pretrained or new_species is not None:
        every = list(range(len(vocabulary.species)))
        aim_head(classifier, examples, every if new_species is None else new_species)
    scenes = CropMaker(scenery, settings, vocabulary.labels) if scenery else None
    train_classifier(classifier, settings, examples, validation, recipe.seed, folder, scenes)


def _check_apart(folder: Path, data: Sequence[Path], earlier: Earlier | None) -> None:
    refuse_inside(folder, data)
    for one in data:
        if nested := [other for other in data if other != one and other.is_relative_to(one)]:
            raise ConfigError(f"{nested[0]} lies inside {one}, so it would be read twice")
    if earlier and folder.resolve() == earlier.folder:
        raise ConfigError("--out must differ from --from")


def _plan(
    photos: list[LabelledPhoto],
    folders: tuple[Path, ...],
    recipe: Recipe,
    species_file: Path | None,
    earlier: Earlier | None,
) -> RunRecord:
    # A folder's own species file says nothing of the other folders' labels.
    extend = earlier is not None or not (recipe.species or species_file)
    old = earlier.record.data if earlier else ()
    own = species_files([folder for folder in folders if folder not in old])
    edited = earlier.edited(species_files(old)) if earlier else ()
    recipe = with_species(with_species_files(recipe, own, *edited, species_file), photos, extend)
    parts = split(photos, recipe, earlier.record.parts if earlier else None)
    examples = classes_of(parts.training, Vocabulary(recipe)).total()
    on_cards = any(photo.shot is not Shot.PICTURE for photo in parts.training)
    settled = {"classifier": recipe.classifier.for_data(examples, on_cards)}
    if not (had_cards := any(photo.is_card and photo.marks for photo in parts.training)):
        log.info("there are no labelled cards, so the bundle will have the starter's detector")
        detector = recipe.detector.model_copy(update={"model": STARTER_DETECTOR})
        recipe = recipe.model_copy(update={"detector": detector})
    if recipe.detector.model != STARTER_DETECTOR and not any(p.is_card for p in parts.calibration):
        raise DataError(
            "no card is left to calibrate the detector; add one, or use --detector starter"
        )
    digest = hashlib.sha256()
    for photo in photos:
        marks = [(mark.label, mark.box.tolist()) for mark in photo.marks]
        digest.update(f"{photo.fingerprint}{marks}".encode())
    return RunRecord(
        recipe=recipe.model_copy(update=settled),
        data=folders,
        training=tuple(photo.path for photo in parts.training),
        calibration=tuple(photo.path for photo in parts.calibration),
        test=tuple(photo.path for photo in parts.test),
        start=earlier.folder if earlier else None,
        had_cards=had_cards,
        data_digest=digest.hexdigest(),
    )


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
    if any(photo.is_card for photo in training) and "" not in classes_of(training, vocabulary):
        raise DataError(
            "no training photo shows an insect of another species, so the gate cannot learn to "
            f"refuse one; add cards with by-catch, or label some as {recipe.stranger_labels[0]}"
        )
    make_folder(folder)
    if found and not saved:
        write_sheet(only_found(photos, found), folder / FOUND_SHEET)
        log.info("the unlabelled insects are pictured in %s", folder / FOUND_SHEET)
    whole = record.model_copy(update={"found": found})
    write_whole(folder / RECORD, whole.model_dump_json(indent=2).encode())
    return found


def _resumed(folder: Path, record: RunRecord) -> RunRecord | None:
    """A checkpoint may only go on under the settings and data that it began with."""
    saved = None
    for network, other in (("detector", "classifier"), ("classifier", "detector")):
        if checkpoints := sorted(map(str, folder.glob(f"{network}*.pt"))):
            saved = read_record(folder)
            free = {
                "found": True,
                "recipe": {other: True, "name": True, "credits": True, network: {"workers"}},
            }
            if saved.model_dump(exclude=free) != record.model_dump(exclude=free):  # type: ignore[arg-type]
                raise ConfigError(
                    f"the {network} in {folder} was trained with other settings, photos or labels; "
                    f"choose another --out, or delete {' and '.join(checkpoints)}"
                )
    return saved
