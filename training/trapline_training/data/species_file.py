"""Add what species tables say to a recipe."""

from collections.abc import Sequence
from pathlib import Path

from trapline.errors import ConfigError
from trapline.labels.photos import DataError, tidy
from trapline.labels.species import in_one_spelling, species_rows
from trapline_training.recipe import Recipe

_NOT_SPECIES = {"other": "stranger_labels", "debris": "debris_labels", "unsure": "unsure_labels"}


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
        for label, role, meaning in species_rows(path):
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
