"""Choose the photos that a bundle is measured on, and what their labels mean to it."""

from collections.abc import Sequence
from pathlib import Path

from trapline.errors import ConfigError, PhotoError
from trapline.files import find_photos
from trapline.labels.classes import whole_picture
from trapline.labels.folder import read_folders
from trapline.labels.photos import DataError, LabelledPhoto, Shot
from trapline.labels.species import species_files
from trapline.labels.upright import upright_size
from trapline_training.data.labels import FOUND_STRANGER, FOUND_UNSURE, Vocabulary
from trapline_training.data.species_file import with_species_files
from trapline_training.data.split import Split
from trapline_training.evaluation.measure import Trial
from trapline_training.evaluation.subject import Subject
from trapline_training.recipe import Recipe

_SEEN = "these photos trained the model or set its thresholds"


def own_trial(subject: Subject, recipe: Recipe, parts: Split) -> Trial:
    """Make a trial of a run's test photos or, if it has none, of those that calibrated it."""
    trial = _unseen(subject, parts.test or parts.calibration, Vocabulary(recipe))
    trial.fitting = parts.training, trial.vocabulary
    if unsure := sum(mark.label == FOUND_UNSURE for one in trial.photos for mark in one.marks):
        trial.notes.append(
            f"{unsure} unlabelled insects may be of a known species; they are scored neither way, "
            "except in the counts."
        )
    if not parts.test:
        trial.flaw = "no photos were held back for a test, and these set the model's thresholds"
    return trial


def given_trial(
    subject: Subject, data: Sequence[Path], recipe: Recipe | None, species_file: Path | None
) -> Trial:
    """Make a trial of labelled folders, in which a species that the bundle lacks is a stranger."""
    photos = read_folders(data)
    recipe = with_species_files(recipe or Recipe(), (), *species_files(data), species_file)
    outputs = subject.manifest.species
    own = {species.label: species for species in outputs}
    # A species file may write a name in other capitals than the bundle does.
    spelt = {label.casefold(): label for label in own}
    listed = {*recipe.stranger_labels, *recipe.debris_labels, *recipe.unsure_labels}
    aliases = {label: name for label, name in subject.aliases.items() if label not in listed}
    names = {**aliases, **{label: one.label for label, one in recipe.species.items()}}
    names = {k: v if v in own else spelt.get(v.casefold(), v) for k, v in names.items()}
    species = {label: own[name] for label, name in names.items() if name in own}
    recipe = recipe.model_copy(update={"species": species})
    others = Vocabulary(recipe, outputs).unexplained(photos)
    Vocabulary(recipe, outputs).check_spelling(others)
    strangers = (*recipe.stranger_labels, *others)
    vocabulary = Vocabulary(recipe.model_copy(update={"stranger_labels": strangers}), outputs)
    if others and not any(vocabulary.name(mark.label) for photo in photos for mark in photo.marks):
        raise ConfigError(
            f"the model names {_some(list(own))}, and the data has only {_some(others)}; say which "
            "is which with --species, or give pictures of other species as --strangers"
        )
    trial = _unseen(subject, photos, vocabulary)
    if others:
        trial.notes.append(f"The model does not know {_some(others)}; they count as strangers.")
    return trial


def stranger_pictures(folder: Path) -> list[LabelledPhoto]:
    """Read a folder in which each picture is one thing that the model should refuse."""
    if not (folder.is_dir() and (paths := find_photos(folder))):
        raise DataError(f"{folder} is not a folder of pictures")
    photos = []
    for path in paths:
        try:
            mark = whole_picture(FOUND_STRANGER, upright_size(path))
        except PhotoError as error:
            raise DataError(f"{path}: {error}") from error
        photos.append(LabelledPhoto(path, (mark,), folder, Shot.PICTURE))
    return photos


def _unseen(subject: Subject, photos: list[LabelledPhoto], vocabulary: Vocabulary) -> Trial:
    # Copies of a file are one photo.
    distinct: dict[str, LabelledPhoto] = {}
    for photo in photos:
        distinct.setdefault(photo.fingerprint, photo)
    photos = list(distinct.values())
    fresh = [photo for key, photo in distinct.items() if key not in subject.seen]
    trial = Trial(fresh or photos, vocabulary, None if fresh else _SEEN)
    if 0 < len(fresh) < len(photos):
        trial.notes.append(f"{len(photos) - len(fresh)} more are left out, since {_SEEN}.")
    if not subject.seen:
        trial.notes.append("The bundle does not say what it was trained on; that may be these.")
    return trial


def _some(labels: list[str]) -> str:
    return ", ".join(labels[:8]) + (f" and {len(labels) - 8} more" if len(labels) > 8 else "")
