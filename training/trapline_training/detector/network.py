"""Build a detector: the slim one, one on MobileNetV3, or a stock YOLO."""

from pathlib import Path
from types import SimpleNamespace
from typing import Any

from torch import Tensor, nn
from ultralytics.nn.modules import Detect
from ultralytics.nn.tasks import DetectionModel, load_checkpoint, yaml_model_load
from ultralytics.utils.torch_utils import intersect_dicts

from trapline.errors import ConfigError
from trapline_training.detector.mobile import MobileYolo
from trapline_training.detector.slim import SlimYolo
from trapline_training.layers import AgainstCard, Standardise
from trapline_training.recipe import SLIM_DETECTOR, DetectorRecipe

MOBILENET = "mobilenetv3"


class Detector(nn.Module):
    """BGR bytes in; the head's training output, or in evaluation its decoded rows."""

    def __init__(
        self, normalise: nn.Module, yolo: Any, architecture: dict[str, Any] | None = None
    ) -> None:
        super().__init__()
        self.normalise = normalise
        self.yolo = yolo
        # A stock model's layer table, which rebuilds it without the file that it came from.
        self.architecture = architecture
        yolo.args = SimpleNamespace(box=5.0, cls=1.5, dfl=1.5)
        yolo.model[-1].dynamic = yolo.model[-1].export = True

    def forward(self, pixels: Tensor) -> Any:
        return self.yolo(self.normalise(pixels))


def new_detector(recipe: DetectorRecipe) -> Detector:
    if recipe.model == SLIM_DETECTOR:
        return Detector(nn.Identity(), SlimYolo())
    if recipe.model == MOBILENET:
        frozen_stages = recipe.frozen_stages if recipe.pretrained else 0
        return Detector(AgainstCard(), MobileYolo(frozen_stages, recipe.pretrained))
    if recipe.model.endswith(".pt"):
        # Checked first, or ultralytics would download a model of that name.
        if not Path(recipe.model).is_file():
            raise ConfigError(f"detector.model: there is no checkpoint {recipe.model}")
        start, _ = load_checkpoint(recipe.model)
        detector = stock_detector(start.yaml)
        # Not `yolo.load`, which reshapes the head so that the layer table no longer fits it.
        fitting = intersect_dicts(start.float().state_dict(), detector.yolo.state_dict())
        detector.yolo.load_state_dict(fitting, strict=False)
        return detector
    try:
        return stock_detector(yaml_model_load(recipe.model))
    except (FileNotFoundError, AssertionError) as error:
        raise ConfigError(
            f"detector.model: {recipe.model!r} is not {SLIM_DETECTOR}, {MOBILENET}, starter, an "
            "ultralytics config such as yolo11n.yaml, or a .pt checkpoint"
        ) from error


def stock_detector(architecture: dict[str, Any]) -> Detector:
    # An end-to-end head returns a fixed number of boxes, too few for a crowded card.
    architecture = {**architecture, "nc": 1, "end2end": False}
    yolo = DetectionModel(architecture, verbose=False)
    if type(yolo.model[-1]) is not Detect:
        raise ConfigError("detector.model must be a plain detection model")
    return Detector(Standardise(mean=(0, 0, 0), std=(1, 1, 1)), yolo, architecture)
