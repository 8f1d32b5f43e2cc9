"""What the studies share: the data, and classifiers that are trained once and kept."""

import hashlib
import logging
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch

from trapline.arrays import Floats, Indices, Pixels
from trapline.files import make_folder
from trapline.labels.folder import read_folder
from trapline.labels.photos import DataError, LabelledPhoto
from trapline.labels.species import species_files
from trapline.settings import load_settings
from trapline_training.classifier.examples import Examples, cut_examples
from trapline_training.classifier.network import Classifier
from trapline_training.classifier.train import CLASSIFIER, aim_head, train_classifier
from trapline_training.data.labels import Vocabulary, with_species
from trapline_training.data.species_file import with_species_files
from trapline_training.data.split import MIN_GROUPS_TO_TEST, Split, split
from trapline_training.evaluation.naming import naming_figures
from trapline_training.evaluation.trial import stranger_pictures
from trapline_training.recipe import ClassifierRecipe, Recipe

log = logging.getLogger(__name__)

Tables = dict[str, list[dict[str, Any]]]


class Outputs(NamedTuple):
    logits: Floats
    features: Floats


class Bench:
    def __init__(
        self, data: Path, out: Path, strangers: Sequence[Path], effort: float, config: Path | None
    ) -> None:
        given = load_settings(Recipe, config)
        self._overruling = given.classifier.model_dump(exclude_unset=True)
        self._out, self._effort = out, effort
        self.photos = read_folder(data)
        self.recipe = with_species(with_species_files(given, species_files([data])), self.photos)
        self.vocabulary = Vocabulary(self.recipe)
        names = [one.resolve().name for one in strangers]
        self.strangers = {
            name if names.count(name) == 1 else str(one): stranger_pictures(one)
            for name, one in zip(names, strangers, strict=True)
        }
        make_folder(out)

    def settings(self, steps: int, head_steps: int = 0, **others: Any) -> ClassifierRecipe:
        lengths = {"steps": steps, "head_steps": head_steps}
        scaled = {key: int(np.ceil(length * self._effort)) for key, length in lengths.items()}
        # The recipes are compared at the same batch, on any device.
        settings = {"batches_per_step": 1, **scaled, **others, **self._overruling}
        return ClassifierRecipe.model_validate(settings)

    def cut(
        self, photos: Sequence[LabelledPhoto], settings: ClassifierRecipe, to_train: bool = False
    ) -> Examples:
        margin = settings.training_margin if to_train else settings.crop_margin
        return cut_examples(photos, self.vocabulary, settings.side_px, margin)

    @cached_property
    def parts(self) -> Split:
        parts = split(self.photos, self.recipe)
        if not parts.test:
            raise DataError(f"a study needs {MIN_GROUPS_TO_TEST} or more cards, to test on some")
        return parts

    def known(self, settings: ClassifierRecipe) -> tuple[Examples, Examples, Examples]:
        """Cut the known insects of the training, calibration and test photos."""
        return (
            self.cut(self.parts.training, settings, to_train=True).known,
            self.cut(self.parts.calibration, settings).known,
            self.cut(self.parts.test, settings).known,
        )

    def train(
        self, settings: ClassifierRecipe, training: Examples, validation: Examples
    ) -> Classifier:
        """Train a classifier, or resume the one that had the same settings and data."""
        log.info("%s, %s, %d steps", settings.recipe, settings.model, settings.steps)
        # IDA and IDA + CFT share their first stage.
        first = settings.model_dump_json(
            exclude={"recipe", "head_steps", "head_learning_rate", "batches_per_step"}
        )
        digest = hashlib.sha256(f"{self.recipe.seed}{first}".encode())
        for examples in (training, validation):
            digest.update(examples.crops.tobytes() + examples.targets.tobytes())
        folder = self._out / "models" / digest.hexdigest()[:16]
        make_folder(folder)
        torch.manual_seed(self.recipe.seed)
        network = Classifier(settings, len(self.vocabulary.labels), settings.pretrained)
        if settings.pretrained and not (folder / CLASSIFIER).exists():
            aim_head(network, training, list(range(len(self.vocabulary.labels))))
        train_classifier(network, settings, training, validation, self.recipe.seed, folder)
        return network

    def figures(self, truth: Indices, given: Indices, training: Examples) -> dict[str, Any]:
        sizes = np.bincount(training.known.targets).tolist()
        figures = naming_figures(truth, given, self.vocabulary.labels, sizes)
        return {key: one["value"] if key in _SHARES else one for key, one in figures.items()}


_SHARES = ("accuracy", "head", "middle", "tail")


def outputs(network: Classifier, crops: Pixels) -> Outputs:
    features = network.infer(network.features, crops)
    with torch.no_grad():
        logits = network.logits(features.to(network.head.weight.device))
    return Outputs(logits.cpu().numpy(), features.numpy())
