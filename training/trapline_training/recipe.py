"""Everything that decides what a training run learns."""

from pydantic import Field

from trapline.bundle import Species
from trapline.settings import Strict


class Schedule(Strict):
    steps: int = Field(ge=1)
    batch: int = Field(ge=2)
    learning_rate: float = Field(gt=0)
    weight_decay: float = Field(default=0.05, ge=0)
    # False starts a timm backbone from random weights and downloads nothing.
    pretrained: bool = True


class DetectorRecipe(Schedule):
    # "mobilenetv3", a stock ultralytics config such as "yolo11n.yaml", or a local ".pt" file.
    model: str = "mobilenetv3"
    steps: int = Field(default=4500, ge=1)
    batch: int = Field(default=8, ge=2)
    learning_rate: float = Field(default=2e-3, gt=0)
    # A second, shorter stage at half the rate, which adds swarms, very large insects and dew.
    finish_steps: int = Field(default=600, ge=1)
    tile_px: int = Field(default=256, ge=64, multiple_of=32)
    scan_megapixels: float = Field(default=2.0, gt=0)
    min_scale: float = Field(default=0.3, gt=0, le=1)
    # How many of MobileNetV3's early stages keep their ImageNet weights.
    frozen_stages: int = Field(default=2, ge=0, le=5)


class ClassifierRecipe(Schedule):
    model: str = "mobilenetv3_large_100.ra_in1k"
    steps: int = Field(default=2000, ge=1)
    batch: int = Field(default=48, ge=2)
    learning_rate: float = Field(default=1e-3, gt=0)
    crop_px: int = Field(default=96, ge=32)
    crop_margin: float = Field(default=1.2, gt=0)
    # The energy-margin loss pushes known insects below the first and outliers above the second.
    known_energy: float = -7.0
    outlier_energy: float = 0.0
    margin_weight: float = Field(default=0.1, ge=0)


class Recipe(Strict):
    name: str = Field(default="custom", min_length=1, max_length=100)
    seed: int = Field(default=0, ge=0)
    # Label in the data to species. Empty: every label not listed below is a species.
    species: dict[str, Species] = Field(default_factory=dict)
    stranger_labels: tuple[str, ...] = ("insect", "other_insect")
    debris_labels: tuple[str, ...] = ("debris",)
    unsure_labels: tuple[str, ...] = ("unsure",)
    # File name patterns. Calibration photos set the thresholds; left-out ones do nothing.
    calibrate: tuple[str, ...] = ()
    leave_out: tuple[str, ...] = ()
    # Mix in the simulated card's drawn insects, so that the model also serves the demo.
    drawn_insects: bool = False
    credits: tuple[str, ...] = ()
    detector: DetectorRecipe = DetectorRecipe()
    classifier: ClassifierRecipe = ClassifierRecipe()
