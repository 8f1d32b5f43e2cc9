"""What a labelled set holds, whatever format it came in."""

import hashlib
import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import Enum
from pathlib import Path
from typing import Any

from trapline.arrays import Boxes, Floats, Pixels
from trapline.bundle import Species
from trapline.errors import ConfigError, PhotoError, TraplineError
from trapline.vision.photo import read_photo
from trapline_training.recipe import Recipe

# The labels of insects that the user left out and the starter's detector found.
FOUND_STRANGER = "(unlabelled, unlike any species)"
FOUND_UNSURE = "(unlabelled)"
# The label of a region that holds many insects, which are not marked one by one.
CROWD = "(crowd)"
_INVISIBLE = re.compile("[\0\u200b\ufeff]")


class DataError(TraplineError):
    """A labelled set cannot be read, or cannot train a model."""


def tidy(text: str) -> str:
    """One spelling for text that looks the same."""
    return " ".join(_INVISIBLE.sub("", unicodedata.normalize("NFC", text)).split())


@dataclass(frozen=True, eq=False)
class Mark:
    """One labelled thing, in pixels of the upright photo."""

    label: str
    box: Boxes
    outline: Floats | None = None
    # The line or record of its label file.
    place: str = ""


class Shot(Enum):
    CARD = "a card with a label file"
    BARE_CARD = "a card that is known to hold no insect"
    CROP = "one insect, cut from a card"
    PICTURE = "one insect, on any background"


@dataclass(frozen=True, eq=False)
class LabelledPhoto:
    path: Path
    marks: tuple[Mark, ...]
    # The folder that it was read from.
    dataset: Path
    shot: Shot = Shot.CARD
    # train, val or test, where a folder-per-class set says so.
    part: str | None = None

    @property
    def is_card(self) -> bool:
        return self.shot in (Shot.CARD, Shot.BARE_CARD)

    @property
    def group(self) -> str:
        """The card or camera: the file's name up to its first dot."""
        first, _, rest = self.path.name.partition(".")
        # Each class folder may have its own 001.jpg, which Roboflow calls 001_jpg.rf.HASH.jpg.
        if not self.is_card and rest.startswith("rf."):
            return f"{self.marks[0].label}/{first}"
        if not self.is_card and ("." not in rest or first == self.marks[0].label):
            return str(self.path)
        return first

    @property
    def fingerprint(self) -> str:
        """Enough to know the file again, and nothing of its name or content."""
        return hashlib.sha256(self.path.read_bytes()).hexdigest()[:12]

    def read(self) -> Pixels:
        try:
            return read_photo(self.path)
        except PhotoError as error:
            raise DataError(f"{self.path}: {error}") from error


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
        first = {_plain(label): label for label in self._kinds}
        for label in unexplained:
            if (other := first.setdefault(_plain(label), label)) != label:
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


def in_one_spelling(meanings: dict[str, Species]) -> dict[str, Species]:
    """Give species or taxa that differ only in capitals the spelling that comes first."""
    names: dict[str, str] = {}
    taxa: dict[str, str] = {}

    def respelt(species: Species) -> Species:
        name = names.setdefault(tidy(species.label).casefold(), species.label)
        ranks = tuple(taxa.setdefault(_plain(one), one) for one in species.taxonomy)
        return species.model_copy(update={"label": name, "taxonomy": ranks})

    return {label: respelt(species) for label, species in meanings.items()}


def _merged(meanings: Iterable[Species]) -> list[Species]:
    """Several labels may stand for one species, and need not all say everything about it."""
    said: dict[str, dict[str, Any]] = {}
    for species in meanings:
        for key, value in species.model_dump(exclude_defaults=True).items():
            if (other := said.setdefault(species.label, {}).setdefault(key, value)) != value:
                raise ConfigError(f"the {key} of {species.label} is both {other} and {value}")
    return [Species(**fields) for fields in said.values()]


def _plain(label: str) -> str:
    return re.sub(r"[\s_-]|\.$", "", unicodedata.normalize("NFKC", tidy(label)).casefold())
