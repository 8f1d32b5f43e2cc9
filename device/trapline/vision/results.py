"""What counting one photo gives."""

from dataclasses import dataclass
from math import ceil, floor
from typing import Any, Literal, NamedTuple

from trapline.arrays import Boxes

Quality = Literal[
    "ok",
    "dark",
    "overexposed",
    "blurred",
    "blocked",
    "frozen",
    "no_card",
    "too_far",
    "fogged",
    "no_colour",
    "unrecognised",
]
# The label of what is no insect.
DEBRIS = "debris"
Abstention = Literal["unfamiliar", "uncertain"]
By = Literal["model", "taught"]


class Name(NamedTuple):
    """What the model makes of an insect."""

    label: str | None
    confidence: float
    energy: float
    abstention: Abstention | None
    taxon: str | None
    guess: str | None = None

    @property
    def outcome(self) -> tuple[str | None, Abstention | None]:
        return self.label, self.abstention

    def withheld(self) -> "Name":
        """Return an abstention in its place, for a picture in which no name can be trusted."""
        return Name(None, self.confidence, self.energy, "uncertain", None)


@dataclass(frozen=True)
class Insect:
    """Either `label` or `abstention` is set, never both."""

    # xmin, ymin, xmax, ymax in pixels of the upright, full-size photo.
    box: tuple[int, int, int, int]
    label: str | None
    confidence: float
    energy: float
    abstention: Abstention | None
    # For an uncertain insect, the narrowest taxon that the vote agrees on.
    taxon: str | None = None
    # For an abstention, the species with at least half of the vote, or a taught one that it is
    # like. It is never counted.
    guess: str | None = None
    by: By = "model"

    @classmethod
    def of(cls, box: Boxes, name: Name, by: By = "model") -> "Insect":
        xmin, ymin, xmax, ymax = box.tolist()
        return cls((floor(xmin), floor(ymin), ceil(xmax), ceil(ymax)), *name, by)


@dataclass(frozen=True)
class PhotoCount:
    """Unless `quality` is "ok", `counts` is None. So is `abstentions`, unless it is "no_colour"."""

    image: str | None
    width: int
    height: int
    quality: Quality
    counts: dict[str, int] | None
    abstentions: int | None
    insects: list[Insect]
    # The corners of an outline around the card or cards, as x and y in the upright photo.
    card: list[list[int]] | None = None
    # When the photo was taken. `trapline count` fills it in, as it may take a folder to tell.
    time: str | None = None

    @classmethod
    def of(
        cls,
        insects: list[Insect],
        labels: list[str],
        width: int,
        height: int,
        image: str | None,
        card: list[list[int]] | None = None,
    ) -> "PhotoCount":
        given = [insect.label for insect in insects]
        counts = {label: given.count(label) for label in labels}
        return cls(image, width, height, "ok", counts, given.count(None), insects, card)

    def to_dict(self) -> dict[str, Any]:
        """The object that `trapline count --json` prints."""
        insects = [{**vars(insect), "box": list(insect.box)} for insect in self.insects]
        return {**vars(self), "insects": insects}

    def summary(self) -> str:
        if self.counts is None:
            seen = "" if self.abstentions is None else f", {self.abstentions} abstained"
            return f"unusable ({self.quality}){seen}"
        named = ", ".join(f"{number} {label}" for label, number in self.counts.items())
        return f"{named}, {self.abstentions} abstained"
