"""A run's folder: its recipe, its split, and its finished networks."""

from pathlib import Path

from pydantic import Field, ValidationError

from trapline.errors import ConfigError
from trapline.labels.folder import read_folders
from trapline.settings import Strict, describe
from trapline_training.checkpoints import read_finished
from trapline_training.classifier.network import Classifier
from trapline_training.classifier.train import CLASSIFIER, tuned_head
from trapline_training.data.labels import Vocabulary
from trapline_training.data.split import CALIBRATION, TEST, TRAINING, Split
from trapline_training.data.unlabelled import Found, with_found
from trapline_training.detector.network import Detector, new_detector, stock_detector
from trapline_training.detector.train import DETECTOR
from trapline_training.recipe import RECORD, STARTER_DETECTOR, Recipe

# Release 0.4.0 wrote runs of the first format, and exported them with this dropout in the vote.
FIRST_FORMAT, FORMAT = 1, 2
_FIRST_VOTE_DROPOUT = 0.3


class RunRecord(Strict):
    format: int = Field(default=FIRST_FORMAT, le=FORMAT)
    recipe: Recipe
    data: tuple[Path, ...]
    training: tuple[Path, ...]
    calibration: tuple[Path, ...]
    test: tuple[Path, ...] = ()
    # The run whose weights it began with.
    start: Path | None = None
    # Whether either network goes back to the starter's, which has seen photos of its own.
    from_starter: bool = False
    # Of every photo and label, so that a checkpoint does not go on with other ones.
    data_digest: str = ""
    had_cards: bool = True
    found: Found = Field(default_factory=dict)

    @property
    def parts(self) -> dict[Path, str]:
        named = {TRAINING: self.training, CALIBRATION: self.calibration, TEST: self.test}
        return {path: part for part, paths in named.items() for path in paths}

    @property
    def vote_dropout(self) -> float:
        is_first = self.format == FIRST_FORMAT
        return _FIRST_VOTE_DROPOUT if is_first else self.recipe.classifier.dropout

    def photos(self) -> Split:
        """Read them again, with the unlabelled insects that the run found."""
        photos = {photo.path: photo for photo in with_found(read_folders(self.data), self.found)}
        if missing := self.parts.keys() - photos.keys():
            raise ConfigError(f"the run's photo {min(missing)} is gone")
        if new := Vocabulary(self.recipe).unexplained([photos[path] for path in self.parts]):
            raise ConfigError(f"the label {new[0]!r} was not in the data when the run was trained")
        lists = self.training, self.calibration, self.test
        return Split(*([photos[path] for path in paths] for paths in lists))


def read_record(folder: Path) -> RunRecord:
    try:
        return RunRecord.model_validate_json((folder / RECORD).read_bytes())
    except OSError as error:
        raise ConfigError(f"{folder} is not a run made by `trapline train`") from error
    except ValidationError as error:
        raise ConfigError(f"{folder / RECORD}: {describe(error)}") from None


def load_detector(folder: Path, recipe: Recipe) -> Detector | None:
    """None where the run keeps the starter's."""
    if recipe.detector.model == STARTER_DETECTOR:
        return None
    saved = read_finished(folder / DETECTOR, recipe.detector.finish_steps)
    if saved["architecture"]:
        detector = stock_detector(saved["architecture"])
    else:
        detector = new_detector(recipe.detector.model_copy(update={"pretrained": False}))
    detector.load_state_dict(saved["weights"])
    return detector.eval()


def load_classifier(folder: Path, recipe: Recipe) -> Classifier:
    settings = recipe.classifier
    last = tuned_head(settings) if settings.head_steps else CLASSIFIER
    weights = read_finished(folder / last, settings.head_steps or settings.steps)["weights"]
    settings = settings.model_copy(update={"head": "cosine" if "centre" in weights else "linear"})
    classifier = Classifier(settings, len(Vocabulary(recipe).species), pretrained=False)
    classifier.load_state_dict(weights)
    return classifier.eval()
