"""A table that says what each label in the data means."""

from collections.abc import Sequence
from difflib import get_close_matches
from pathlib import Path

from pydantic import ValidationError

from trapline.bundle import Species
from trapline.errors import ConfigError
from trapline.files import visible_files
from trapline.settings import describe
from trapline_training.data.formats.spreadsheet import rows_of
from trapline_training.data.formats.values import at, refuse_error_value
from trapline_training.data.labels import DataError, in_one_spelling, tidy
from trapline_training.recipe import Recipe

SPECIES_FILE = "species.csv"
_RANKS = ("order", "family", "genus", "species")
_COLUMNS = ("label", "name", "role", *_RANKS)
_NOT_SPECIES = {"other": "stranger_labels", "debris": "debris_labels", "unsure": "unsure_labels"}
_ROLES = ("pest", "beneficial", "unspecified", *_NOT_SPECIES)
# What people and R write for a rank that is not known. It is no taxon that species could share.
_NO_TAXON = ("", "-", "\u2013", "\u2014", "?", "na", "n/a", "#n/a", "none", "null", "unknown")


def species_files(folders: Sequence[Path]) -> list[Path]:
    files = (path for folder in folders for path in visible_files(folder))
    return [path for path in files if path.name.lower() == SPECIES_FILE]


def with_species_files(recipe: Recipe, own: Sequence[Path], *given: Path | None) -> Recipe:
    """The config overrules the data's own files, and the given files overrule both."""
    # The data's labels are tidied as they are read, so the config's must be too.
    configured = {tidy(label): species for label, species in recipe.species.items()}
    lists = {key: tuple(map(tidy, getattr(recipe, key))) for key in _NOT_SPECIES.values()}
    recipe = recipe.model_copy(update={"species": configured, **lists})
    for path in own:
        recipe = _read(path, recipe)
    recipe = recipe.model_copy(update={"species": {**recipe.species, **configured}})
    for path in filter(None, given):
        recipe = _read(path, recipe)
    return recipe.model_copy(update={"species": in_one_spelling(recipe.species)})


def _read(path: Path, recipe: Recipe) -> Recipe:
    species = dict(recipe.species)
    lists = {key: dict.fromkeys(getattr(recipe, key)) for key in _NOT_SPECIES.values()}
    try:
        for label, role, meaning in _rows(path):
            species.pop(label, None)
            for labels in lists.values():
                labels.pop(label, None)
            if meaning:
                species[label] = meaning
            else:
                lists[_NOT_SPECIES[role]][label] = None
    except DataError as error:
        raise ConfigError(f"{path}: {error}") from error
    updated = {key: tuple(labels) for key, labels in lists.items()}
    return recipe.model_copy(update={"species": species, **updated})


def _rows(path: Path) -> list[tuple[str, str, Species | None]]:
    rows: dict[str, tuple[str, str, Species | None]] = {}
    for line, row in rows_of(path, ["label"]):
        # Other columns are the user's own, unless they look like a slip.
        for column in row.keys() - _COLUMNS:
            if get_close_matches(column, [*_COLUMNS, "taxonomy"], cutoff=0.75):
                raise DataError(f"the column {column!r} is none of {', '.join(_COLUMNS)}")
        with at(f"line {line}"):
            for column in _COLUMNS:
                refuse_error_value(row.get(column, ""))
        label, role = tidy(row["label"]), row.get("role", "").lower() or "unspecified"
        if not label:
            raise DataError(f"line {line} has no label")
        if label in rows:
            raise DataError(f"line {line} gives the label {label!r} a second time")
        if role not in _ROLES:
            raise DataError(f"line {line}: the role {role!r} is none of {', '.join(_ROLES)}")
        taxa = (tidy(row.get(rank, "")) for rank in _RANKS)
        taxonomy = tuple(taxon for taxon in taxa if taxon.lower() not in _NO_TAXON)
        fields = {"label": tidy(row.get("name") or label), "role": role, "taxonomy": taxonomy}
        try:
            meaning = None if role in _NOT_SPECIES else Species.model_validate(fields)
        except ValidationError as error:
            raise DataError(f"line {line}: {describe(error)}") from None
        rows[label] = label, role, meaning
    return list(rows.values())
