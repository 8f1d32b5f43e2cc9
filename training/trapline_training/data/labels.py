"""What each label in the data stands for in a training run."""

from collections.abc import Iterable, Sequence
from enum import Enum
from typing import Any

from trapline.bundle import Species
from trapline.errors import ConfigError
from trapline.labels.photos import CROWD, DataError, LabelledPhoto, Mark
from trapline.labels.species import in_one_spelling, plain_spelling
from trapline_training.recipe import Recipe

# The labels of insects that the user left out and the starter's detector found.
FOUND_STRANGER = "(unlabelled, unlike any species)"
FOUND_UNSURE = "(unlabelled)"


class Kind(Enum):
    KNOWN = "known"
    STRANGER = "stranger"
    DEBRIS = "debris"
    UNSURE = "unsure"


INSECTS = (Kind.KNOWN, Kind.STRANGER)


class Vocabulary:
    """Says what each label in the data stands for."""

    def __init__(self, recipe: Recipe, outputs: Sequence[Species] = ()) -> None:
        """`outputs` are a bundle's species, where the recipe only says what the labels mean."""
        self.species = tuple(outputs or _merged(recipe.species.values()))
        self.labels = [one.label for one in self.species]
        self._names = {
            # A trap's reviewed crops carry the names that it reports.
            **{label: label for label in self.labels},
            **{label: species.label for label, species in recipe.species.items()},
        }
        self._kinds = {
            **dict.fromkeys(self.labels, Kind.KNOWN),
            **dict.fromkeys((*recipe.stranger_labels, FOUND_STRANGER), Kind.STRANGER),
            **dict.fromkeys(recipe.debris_labels, Kind.DEBRIS),
            **dict.fromkeys((*recipe.unsure_labels, FOUND_UNSURE, CROWD), Kind.UNSURE),
            **dict.fromkeys(recipe.species, Kind.KNOWN),
        }

    def kind(self, label: str) -> Kind:
        return self._kinds[label]

    def select(self, marks: Sequence[Mark], *kinds: Kind) -> list[Mark]:
        return [mark for mark in marks if self.kind(mark.label) in kinds]

    def name(self, label: str) -> str | None:
        return self._names.get(label) if self._kinds.get(label) is Kind.KNOWN else None

    def unexplained(self, photos: Sequence[LabelledPhoto]) -> list[str]:
        return sorted({mark.label for photo in photos for mark in photo.marks} - self._kinds.keys())

    def check_spelling(self, unexplained: Sequence[str]) -> None:
        """Refuse a label that is another but for case, spaces, hyphens or underscores."""
        first = {plain_spelling(label): label for label in self._kinds}
        for label in unexplained:
            if (other := first.setdefault(plain_spelling(label), label)) != label:
                raise DataError(
                    f"the labels {other!r} and {label!r} differ only in spelling; correct one, or "
                    "say what each means in a species file"
                )


def with_species(recipe: Recipe, photos: list[LabelledPhoto], extend: bool = False) -> Recipe:
    """Make a species of each unexplained label, if the recipe lists none or is to be extended."""
    unexplained = Vocabulary(recipe).unexplained(photos)
    if unexplained and recipe.species and not extend:
        raise ConfigError(
            f"the data has labels that the config does not explain: {', '.join(unexplained)}; "
            "add each to the species file, or to the config's species, stranger_labels, "
            "debris_labels or unsure_labels"
        )
    Vocabulary(recipe).check_spelling(unexplained)
    if too_long := [label for label in unexplained if len(label) > 100]:
        raise DataError(f"the label {too_long[0]!r} is longer than 100 characters")
    added = {label: Species(label=label) for label in unexplained}
    return recipe.model_copy(update={"species": in_one_spelling({**recipe.species, **added})})


def _merged(meanings: Iterable[Species]) -> list[Species]:
    """Several labels may stand for one species, and need not all say everything about it."""
    said: dict[str, dict[str, Any]] = {}
    for species in meanings:
        for key, value in species.model_dump(exclude_defaults=True).items():
            if (other := said.setdefault(species.label, {}).setdefault(key, value)) != value:
                raise ConfigError(f"the {key} of {species.label} is both {other} and {value}")
    return [Species(**fields) for fields in said.values()]
