"""Start from an earlier run: its photos, its species and its weights."""

from pathlib import Path
from typing import Any

import torch

from trapline.errors import ConfigError
from trapline.files import write_whole
from trapline.labels.photos import LabelledPhoto
from trapline_training.classifier.network import Classifier
from trapline_training.data.labels import Vocabulary
from trapline_training.detector.network import Detector
from trapline_training.detector.train import DETECTOR
from trapline_training.recipe import RECORD, ClassifierRecipe, Recipe
from trapline_training.record import load_classifier, load_detector, read_record


class Earlier:
    def __init__(self, folder: Path) -> None:
        self.folder, self.record = folder.resolve(), read_record(folder)
        self._detector = load_detector(folder, self.record.recipe)
        self._classifier = load_classifier(folder, self.record.recipe)

    def settings(self, given: ClassifierRecipe) -> dict[str, Any]:
        """Its patterns are dropped, since its photos keep their parts anyway."""
        settings = self.record.recipe.model_dump(exclude={"calibrate", "leave_out"})
        if "recipe" in given.model_fields_set:
            shape = "model", "crop_px", "crop_margin", "pretrained"
            settings["classifier"] = {key: settings["classifier"][key] for key in shape}
        # A run that had no cards borrowed the starter's detector, and did not choose it.
        if not self.record.had_cards:
            settings["detector"] = {
                key: settings["detector"][key] for key in ("scan_megapixels", "min_scale")
            }
        return settings

    @property
    def has_detector(self) -> bool:
        return self._detector is not None

    def edited(self, files: list[Path]) -> list[Path]:
        began = (self.folder / RECORD).stat().st_mtime_ns
        return [path for path in files if path.stat().st_mtime_ns > began]

    def has_new_cards(self, training: list[LabelledPhoto]) -> bool:
        known = set(self.record.training)
        return any(photo.is_card and photo.path not in known for photo in training)

    def copy_detector(self, folder: Path) -> None:
        write_whole(folder / DETECTOR, (self.folder / DETECTOR).read_bytes())

    @torch.no_grad()
    def hand_on(
        self, detector: Detector | None, classifier: Classifier, recipe: Recipe
    ) -> list[int]:
        """Give new networks its weights. Return the outputs that it has none for."""
        before = self.record.recipe
        if recipe.classifier.model != before.classifier.model or (
            detector and self._detector and recipe.detector.model != before.detector.model
        ):
            raise ConfigError(f"--from needs the models of {self.folder}; leave `model` as it was")
        if detector and self._detector:
            detector.load_state_dict(self._detector.state_dict())
        old, head = self._classifier, dict(classifier.head.named_parameters())
        same_head = old.is_cosine == classifier.is_cosine
        weights = old.state_dict()
        for name, tensor in classifier.state_dict(keep_vars=True).items():
            if name in weights and not any(tensor is one for one in head.values()):
                tensor.copy_(weights[name])
        rows = {label: row for row, label in enumerate(Vocabulary(before).labels) if same_head}
        labels = Vocabulary(recipe).labels
        for row, label in enumerate(labels):
            for name, tensor in head.items() if label in rows else ():
                tensor[row] = old.head.get_parameter(name)[rows[label]]
        return [row for row, label in enumerate(labels) if label not in rows]
