"""Draw the classifier's batches."""

from collections.abc import Callable

import numpy as np
import torch

from trapline.arrays import Pixels
from trapline_training.classifier.examples import OUTLIER, Examples
from trapline_training.classifier.views import paper_view, simple_view, turned_view
from trapline_training.fit import Batch
from trapline_training.recipe import ClassifierRecipe

# A crop and its target.
Draw = Callable[[np.random.Generator], tuple[Pixels, int]]
_MOST_OUTLIERS = 0.35


class ExampleDraw:
    """Views of ready-made crops."""

    def __init__(self, examples: Examples, recipe: ClassifierRecipe) -> None:
        self._examples, self._views = examples, recipe.views
        sizes = np.bincount(examples.targets - OUTLIER)[examples.targets - OUTLIER]
        odds, outliers = sizes.astype(float) ** -recipe.balance, examples.targets == OUTLIER
        if outliers.any():
            share = min(_MOST_OUTLIERS, outliers.mean()) * (recipe.margin_weight > 0)
            odds[outliers] = share / (1 - share) * odds[~outliers].sum() / outliers.sum()
        self._steps = np.cumsum(odds)

    def __call__(self, rng: np.random.Generator) -> tuple[Pixels, int]:
        row = np.searchsorted(self._steps, rng.uniform(0, self._steps[-1]), side="right")
        crops, target = self._examples.crops, int(self._examples.targets[row])
        if self._views == "paper":
            return paper_view(crops[row], crops[rng.integers(len(crops))], rng), target
        return (simple_view if self._views == "simple" else turned_view)(crops[row], rng), target


def draw_batch(draw: Draw, recipe: ClassifierRecipe, rng: np.random.Generator) -> Batch:
    """Under mixup, each crop has a share of its own target and the rest of a partner's."""
    crops, targets = map(np.array, zip(*(draw(rng) for _ in range(recipe.batch)), strict=True))
    partners, shares = np.arange(recipe.batch), np.ones(recipe.batch, np.float32)
    if recipe.mixup_alpha:
        partners = rng.permutation(recipe.batch)
        shares = rng.beta(recipe.mixup_alpha, recipe.mixup_alpha, recipe.batch).astype(np.float32)
        own = shares[:, None, None, None]
        crops = (own * crops + (1 - own) * crops[partners]).round().astype(np.uint8)
    arrays = {"pixels": crops, "targets": targets, "partners": targets[partners], "shares": shares}
    return {name: torch.from_numpy(array) for name, array in arrays.items()}
