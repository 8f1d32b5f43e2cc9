"""What counting one photo gives."""

from dataclasses import dataclass
from typing import Any, Literal

Quality = Literal["ok", "dark", "overexposed", "blurred", "blocked", "frozen"]
Abstention = Literal["unfamiliar", "uncertain"]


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

    def to_dict(self) -> dict[str, Any]:
        """The object that `trapline count --json` prints."""
        insects = [{**vars(insect), "box": list(insect.box)} for insect in self.insects]
        return {**vars(self), "insects": insects}

    def summary(self) -> str:
        if self.counts is None:
            return f"unusable ({self.quality})"
        named = ", ".join(f"{number} {label}" for label, number in self.counts.items())
        return f"{named}, {self.abstentions} abstained"
