"""A training run: a folder with the recipe, the split and a checkpoint for each network."""

import logging
from pathlib import Path
from typing import Any

import torch
from pydantic import ValidationError

from trapline.errors import ConfigError
from trapline.files import make_folder
from trapline.settings import Strict, describe
from trapline_training.classifier.network import Classifier
from trapline_training.classifier.train import train_classifier
from trapline_training.data.folder import read_folder
from trapline_training.data.labels import LabelledPhoto, Vocabulary, with_species
from trapline_training.data.library import Library
from trapline_training.data.split import split
from trapline_training.detector.network import Detector, blank_detector, new_detector
from trapline_training.detector.train import train_detector
from trapline_training.fit import read_checkpoint
from trapline_training.recipe import Recipe

log = logging.getLogger(__name__)

RECORD = "run.json"


class RunRecord(Strict):
    recipe: Recipe
    data: tuple[Path, ...]
    training: tuple[Path, ...]
    calibration: tuple[Path, ...]

    def calibration_photos(self) -> list[LabelledPhoto]:
        photos = [photo for photo in read_folders(self.data) if photo.path in self.calibration]
        if missing := set(self.calibration) - {photo.path for photo in photos}:
            raise ConfigError(f"the run's calibration photo {min(missing)} is gone")
        return photos


def read_folders(folders: tuple[Path, ...]) -> list[LabelledPhoto]:
    return [photo for folder in folders for photo in read_folder(folder)]


def train(data: list[Path], folder: Path, recipe: Recipe) -> None:
    """Train both networks into a folder, or finish the run that is already there."""
    folders = tuple(dict.fromkeys(path.resolve() for path in data))
    photos = read_folders(folders)
    recipe = with_species(recipe, photos)
    parts = split(photos, recipe)
    record = RunRecord(
        recipe=recipe,
        data=folders,
        training=tuple(photo.path for photo in parts.training),
        calibration=tuple(photo.path for photo in parts.calibration),
    )
    _check_resumable(folder, record)
    log.info("training on %d photos", len(parts.training))
    log.info("kept for calibration: %s", ", ".join(path.name for path in record.calibration))

    # Both are built first, so that a wrong model name fails at once.
    torch.manual_seed(recipe.seed)
    detector = new_detector(recipe.detector)
    classifier = _classifier(recipe, recipe.classifier.pretrained)
    library = Library(parts.training, recipe)
    make_folder(folder)
    (folder / RECORD).write_text(record.model_dump_json(indent=2), encoding="utf-8")
    train_detector(detector, library, recipe, folder / "detector-first.pt", folder / "detector.pt")
    torch.manual_seed(recipe.seed)
    train_classifier(classifier, library, recipe, folder / "classifier.pt")


def read_record(folder: Path) -> RunRecord:
    try:
        return RunRecord.model_validate_json((folder / RECORD).read_bytes())
    except OSError as error:
        raise ConfigError(f"{folder} is not a run made by `trapline train`") from error
    except ValidationError as error:
        raise ConfigError(f"{folder / RECORD}: {describe(error)}") from None


def load_networks(folder: Path, recipe: Recipe) -> tuple[Detector, Classifier]:
    """Return a finished run's networks, ready for inference."""
    saved = _finished(folder / "detector.pt", recipe.detector.finish_steps)
    detector = blank_detector(saved["architecture"])
    detector.load_state_dict(saved["weights"])
    classifier = _classifier(recipe, pretrained=False)
    classifier.load_state_dict(
        _finished(folder / "classifier.pt", recipe.classifier.steps)["weights"]
    )
    return detector.eval(), classifier.eval()


def _classifier(recipe: Recipe, pretrained: bool) -> Classifier:
    return Classifier(recipe.classifier.model, len(Vocabulary(recipe).species), pretrained)


def _finished(checkpoint: Path, steps: int) -> dict[str, Any]:
    saved = read_checkpoint(checkpoint) if checkpoint.exists() else {"step": 0}
    if saved["step"] < steps:
        raise ConfigError(
            f"{checkpoint} is at step {saved['step']} of {steps}; "
            "repeat the `trapline train` command to finish it"
        )
    return saved


def _check_resumable(folder: Path, record: RunRecord) -> None:
    """A checkpoint may only go on under the settings and data that it began with."""
    for network, other in (("detector", "classifier"), ("classifier", "detector")):
        checkpoints = sorted(map(str, folder.glob(f"{network}*.pt")))
        if not checkpoints:
            continue
        free = {"recipe": {other, "name", "credits"}}
        if read_record(folder).model_dump(exclude=free) != record.model_dump(exclude=free):
            raise ConfigError(
                f"the {network} in {folder} was trained with other settings or photos; "
                f"choose another --out, or delete {' and '.join(checkpoints)}"
            )
