"""What a labelled set holds, whatever format it came in."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum
from pathlib import Path

from trapline.arrays import Boxes, Floats
from trapline.bundle import Species
from trapline.errors import ConfigError, TraplineError
from trapline_training.recipe import Recipe


class DataError(TraplineError):
    """A labelled set cannot be read, or cannot train a model."""


@dataclass(frozen=True, eq=False)
class Mark:
    """One labelled thing, in pixels of the upright photo."""

    label: str
    box: Boxes
    outline: Floats | None = None


@dataclass(frozen=True, eq=False)
class LabelledPhoto:
    path: Path
    marks: tuple[Mark, ...]
    # The folder that it was read from.
    dataset: Path

    @property
    def group(self) -> str:
        """The card or camera: the file's name up to its first dot."""
        return self.path.name.split(".")[0]


class Kind(Enum):
    KNOWN = "known"
    STRANGER = "stranger"
    DEBRIS = "debris"
    UNSURE = "unsure"


INSECTS = (Kind.KNOWN, Kind.STRANGER)


class Vocabulary:
    """Says what each label in the data stands for."""

    def __init__(self, recipe: Recipe) -> None:
        self._kinds = {
            **dict.fromkeys(recipe.stranger_labels, Kind.STRANGER),
            **dict.fromkeys(recipe.debris_labels, Kind.DEBRIS),
            **dict.fromkeys(recipe.unsure_labels, Kind.UNSURE),
            **dict.fromkeys(recipe.species, Kind.KNOWN),
        }
        self._names = {label: species.label for label, species in recipe.species.items()}
        # Several labels may stand for one species.
        self.species = tuple({one.label: one for one in recipe.species.values()}.values())

    def kind(self, label: str) -> Kind:
        return self._kinds[label]

    def select(self, marks: Sequence[Mark], *kinds: Kind) -> list[Mark]:
        return [mark for mark in marks if self.kind(mark.label) in kinds]

    def name(self, label: str) -> str | None:
        return self._names.get(label)


def with_species(recipe: Recipe, photos: list[LabelledPhoto]) -> Recipe:
    """Take the species from the data where the recipe lists none; refuse unexplained labels."""
    labels = {mark.label for photo in photos for mark in photo.marks}
    labels -= {*recipe.stranger_labels, *recipe.debris_labels, *recipe.unsure_labels}
    if not recipe.species:
        species = {label: Species(label=label) for label in sorted(labels)}
        return recipe.model_copy(update={"species": species})
    if unexplained := sorted(labels - recipe.species.keys()):
        raise ConfigError(
            f"the data has labels that the config does not explain: {', '.join(unexplained)}; "
            "add each to species, stranger_labels, debris_labels or unsure_labels"
        )
    return recipe
