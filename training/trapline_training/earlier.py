"""Start from an earlier run: its photos, its species and its weights."""

from pathlib import Path
from typing import Any

from trapline.errors import ConfigError
from trapline.files import write_whole
from trapline.labels.photos import LabelledPhoto
from trapline_training.classifier.network import Classifier
from trapline_training.data.labels import Vocabulary
from trapline_training.detector.network import Detector
from trapline_training.detector.train import DETECTOR
from trapline_training.recipe import RECORD, SCAN_KEYS, ClassifierRecipe, DetectorRecipe, Recipe
from trapline_training.record import FIRST_FORMAT, load_classifier, load_detector, read_record

_USUAL = DetectorRecipe()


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
        detector = settings["detector"]
        # The first format does not say whether its scan was chosen, but the default seldom was.
        if self.record.format == FIRST_FORMAT and self.record.recipe.detector.scan == _USUAL.scan:
            detector["min_insect_px"] = _USUAL.min_insect_px
        # A run that had no cards borrowed the starter's detector, and did not choose it.
        if not self.record.had_cards:
            settings["detector"] = {key: detector[key] for key in (*SCAN_KEYS, "min_insect_px")}
        return settings

    @property
    def has_detector(self) -> bool:
        return self._detector is not None

    def edited(self, files: list[Path]) -> list[Path]:
        began = (self.folder / RECORD).stat().st_mtime_ns
        return [path for path in files if path.stat().st_mtime_ns > began]

    def detector_serves(self, training: list[LabelledPhoto], recipe: Recipe) -> bool:
        """Say whether its detector has learned all these cards, at this recipe's scale."""
        known = set(self.record.training)
        learned = all(photo.path in known for photo in training if photo.is_card)
        return (
            self.has_detector
            and learned
            and recipe.detector.scan == self.record.recipe.detector.scan
        )

    def copy_detector(self, folder: Path) -> None:
        write_whole(folder / DETECTOR, (self.folder / DETECTOR).read_bytes())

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
        labels = Vocabulary(before).labels, Vocabulary(recipe).labels
        return classifier.take_weights(self._classifier, *labels)
