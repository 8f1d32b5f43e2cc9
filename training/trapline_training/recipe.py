"""Everything that decides what a training run learns."""

from typing import Any, Literal

from pydantic import Field, model_validator

from trapline.bundle import Species
from trapline.settings import Number, Strict, Whole
from trapline_training.methods import METHODS

# The file in which a run keeps its recipe.
RECORD = "run.json"
CROP_MARGIN = 1.2
# Training views zoom in, so they are cut from this much more than the trap's crop.
VIEW_ROOM = 1.15
SLIM_DETECTOR, STARTER_DETECTOR = "slim", "starter"
MOST_BATCHES_PER_STEP = 8
SCAN_KEYS = {"scan_megapixels", "min_scale"}
_SLIM_SCHEDULE = {"steps": 10_000, "finish_steps": 2000, "learning_rate": 6e-3, "optimiser": "muon"}


class Schedule(Strict):
    steps: Whole = Field(ge=1)
    # For each process, under torchrun.
    batch: Whole = Field(ge=2)
    # So many batches are learned from at once, and count as so many steps. 0 suits the device.
    batches_per_step: Whole = Field(default=0, ge=0, le=MOST_BATCHES_PER_STEP)
    learning_rate: Number = Field(gt=0)
    weight_decay: Number = Field(default=0.05, ge=0)
    # Adam's weight decay is an L2 term in the loss; AdamW's is not.
    optimiser: Literal["adamw", "adam", "muon"] = "adamw"
    schedule: Literal["cosine", "constant", "restarts"] = "cosine"
    gradient_clip: Number = Field(default=10.0, gt=0)
    # The weights to keep: a moving average, the last, or the best on the calibration photos.
    keep: Literal["average", "last", "best"] = "average"
    # False starts from random weights, not from ImageNet's or the starter's, and downloads nothing.
    pretrained: bool = True
    # Processes that compose batches. None: one a core on a GPU machine, and else none.
    workers: Whole | None = Field(default=None, ge=0)


class DetectorRecipe(Schedule):
    # Or "mobilenetv3", "starter", a stock config such as "yolo11n.yaml", or a local ".pt" file.
    model: str = SLIM_DETECTOR
    # Of the first stage, which a detector that is trained already does without.
    steps: Whole = Field(default=4500, ge=0)
    batch: Whole = Field(default=8, ge=2)
    learning_rate: Number = Field(default=2e-3, gt=0)
    keep: Literal["average", "last"] = "average"
    # A second stage, whose rate falls from half the first's. It adds swarms and very large insects.
    finish_steps: Whole = Field(default=600, ge=1)
    tile_px: Whole = Field(default=256, ge=64, multiple_of=32)
    scan_megapixels: Number = Field(default=2.0, gt=0)
    min_scale: Number = Field(default=0.3, gt=0, le=1)
    # The scan is enlarged until each species is this long in it. 0 keeps the two settings above.
    min_insect_px: Number = Field(default=12, ge=0)
    # How many of MobileNetV3's early stages keep their ImageNet weights.
    frozen_stages: Whole = Field(default=2, ge=0, le=5)

    @property
    def scan(self) -> dict[str, Any]:
        return self.model_dump(include=SCAN_KEYS)

    @model_validator(mode="before")
    @classmethod
    def _keep_given_scan(cls, given: Any) -> Any:
        sets_scan = isinstance(given, dict) and SCAN_KEYS & given.keys()
        return {"min_insect_px": 0} | given if sets_scan else given

    @model_validator(mode="after")
    def _fill_in_schedule(self) -> "DetectorRecipe":
        """The slim network starts from nothing, but its steps are cheap."""
        if self.model == SLIM_DETECTOR:
            # They stay unset, so that they overrule no preset and no earlier run.
            given = self.model_fields_set
            vars(self).update({k: value for k, value in _SLIM_SCHEDULE.items() if k not in given})
        return self


class ClassifierRecipe(Schedule):
    # A name in METHODS, which changes the defaults below.
    recipe: str = "trapline"
    model: str = "mobilenetv3_large_100.ra_in1k"
    steps: Whole = Field(default=2000, ge=1)
    # In place of steps.
    epochs: Number | None = Field(default=None, gt=0)
    batch: Whole = Field(default=48, ge=2)
    learning_rate: Number = Field(default=1e-3, gt=0)
    # None: 96 for insects on cards, and 128 for pictures.
    crop_px: Whole | None = Field(default=None, ge=32, le=1024)
    crop_margin: Number = Field(default=CROP_MARGIN, gt=0)
    head: Literal["cosine", "linear"] = "cosine"
    dropout: Number = Field(default=0.1, ge=0, lt=1)
    frozen_stages: Whole = Field(default=3, ge=0)
    # Depthwise kernels are few, but on a CPU their gradients take a third of a step.
    frozen_depthwise: bool = False
    views: Literal["trapline", "simple", "paper"] = "trapline"
    # 0 draws every picture equally often, and 1 every class.
    balance: Number = Field(default=0.5, ge=0, le=1)
    reweight: bool = False
    logit_adjustment: Number = Field(default=1.3, ge=0)
    mixup_alpha: Number = Field(default=0.0, ge=0)
    label_smoothing: Number = Field(default=0.0, ge=0, lt=1)
    # A second stage, which tunes the head on a frozen backbone.
    head_steps: Whole = Field(default=0, ge=0)
    head_epochs: Number | None = Field(default=None, gt=0)
    head_learning_rate: Number = Field(default=1e-5, gt=0)
    # The energy-margin loss pushes known insects below the first and outliers above the second.
    known_energy: Number = -7.0
    outlier_energy: Number = 0.0
    margin_weight: Number = Field(default=0.1, ge=0)

    @model_validator(mode="before")
    @classmethod
    def _fill_in_method(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        if str(name := given.get("recipe", "trapline")) not in METHODS:
            raise ValueError(f"the recipe {name!r} is none of {', '.join(METHODS)}")
        overruled = {key.replace("steps", "epochs") for key in given}
        return {key: value for key, value in METHODS[name].items() if key not in overruled} | given

    @property
    def side_px(self) -> int:
        return self.crop_px or 96

    @property
    def training_margin(self) -> float:
        return self.crop_margin * (1 if self.views == "paper" else VIEW_ROOM)

    def for_data(self, examples: int, on_cards: bool) -> "ClassifierRecipe":
        """Settle what depends on the data."""
        settled: dict[str, Any] = {"crop_px": self.side_px if on_cards else self.crop_px or 128}
        # Cards make endless new scenes, where pictures are soon known by heart.
        if not on_cards and "steps" not in self.model_fields_set:
            settled["steps"] = max(500, 10 * examples // self.batch)
        for stage in ("", "head_"):
            if epochs := getattr(self, f"{stage}epochs"):
                steps = max(1, round(epochs * examples / self.batch))
                settled |= {f"{stage}steps": steps, f"{stage}epochs": None}
        return self.model_copy(update=settled)


class Recipe(Strict):
    name: str = Field(default="custom", min_length=1, max_length=100)
    seed: Whole = Field(default=0, ge=0, lt=2**31)
    # Label in the data to species. Empty: every label not listed below is a species.
    species: dict[str, Species] = Field(default_factory=dict)
    stranger_labels: tuple[str, ...] = ("insect", "other_insect")
    debris_labels: tuple[str, ...] = ("debris",)
    unsure_labels: tuple[str, ...] = ("unsure",)
    # False where every insect on the cards has a label.
    find_unlabelled: bool = True
    # File name patterns of cards whose labels leave specks out, and whose unnamed insects may be
    # of any species, the named ones too.
    unsorted: tuple[str, ...] = ()
    # File name patterns. Calibration photos set the thresholds; left-out ones test the bundle.
    calibrate: tuple[str, ...] = ()
    leave_out: tuple[str, ...] = ()
    # Where no pattern chooses them.
    calibration_share: Number = Field(default=0.2, gt=0, le=0.4)
    test_share: Number = Field(default=0.2, ge=0, le=0.4)
    # Mix in the simulated card's drawn insects, so that the model also serves the demo.
    drawn_insects: bool = False
    # Also refuse what is more like the strangers that ship with Trapline than like any species.
    second_gate: bool = True
    # Count large photos at half size. It is faster, but the classifier then sees less detail.
    half_size_photos: bool = False
    credits: tuple[str, ...] = ()
    detector: DetectorRecipe = DetectorRecipe()
    classifier: ClassifierRecipe = ClassifierRecipe()


def layered(*layers: dict[str, Any]) -> Recipe:
    """Later settings overrule earlier ones, key by key."""
    merged = {key: value for layer in layers for key, value in layer.items()}
    for table in ("species", "detector", "classifier"):
        merged[table] = {k: value for layer in layers for k, value in layer.get(table, {}).items()}
    return Recipe.model_validate(merged)
