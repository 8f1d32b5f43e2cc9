"""What counting one photo gives."""

from dataclasses import dataclass
from math import ceil, floor
from typing import Any, Literal, NamedTuple

from trapline.arrays import Boxes

Quality = Literal["ok", "dark", "overexposed", "blurred", "blocked", "frozen"]
Abstention = Literal["unfamiliar", "uncertain"]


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
    # For an uncertain insect, the species with at least half of the vote. It is never counted.
    guess: str | None = None

    @classmethod
    def of(cls, box: Boxes, name: Name) -> "Insect":
        xmin, ymin, xmax, ymax = box.tolist()
        return cls((floor(xmin), floor(ymin), ceil(xmax), ceil(ymax)), *name)


@dataclass(frozen=True)
class PhotoCount:
    """Unless `quality` is "ok", `counts` and `abstentions` are None."""

    image: str | None
    width: int
    height: int
    quality: Quality
    counts: dict[str, int] | None
    abstentions: int | None
    insects: list[Insect]

    @classmethod
    def of(
        cls, insects: list[Insect], labels: list[str], width: int, height: int, image: str | None
    ) -> "PhotoCount":
        given = [insect.label for insect in insects]
        counts = {label: given.count(label) for label in labels}
        return cls(image, width, height, "ok", counts, given.count(None), insects)

    def to_dict(self) -> dict[str, Any]:
        """The object that `trapline count --json` prints."""
        insects = [{**vars(insect), "box": list(insect.box)} for insect in self.insects]
        return {**vars(self), "insects": insects}

    def summary(self) -> str:
        if self.counts is None:
            return f"unusable ({self.quality})"
        named = ", ".join(f"{number} {label}" for label, number in self.counts.items())
        return f"{named}, {self.abstentions} abstained"
