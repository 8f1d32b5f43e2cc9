"""Name known insects, and give everything else a high energy."""

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from trapline_training.classifier.examples import OUTLIER
from trapline_training.fit import Batch
from trapline_training.recipe import ClassifierRecipe


class Loss:
    def __init__(self, recipe: ClassifierRecipe, sizes: Tensor, has_outliers: bool) -> None:
        """`sizes` is the number of training examples of each species."""
        self._recipe = recipe
        self._margin_weight = recipe.margin_weight * has_outliers
        # A rare species is handicapped in training, and so must win by a wider margin.
        self._handicaps = recipe.logit_adjustment * (sizes / sizes.max()).log()
        self._weights = sizes.mean() / sizes if recipe.reweight else None

    def __call__(self, logits: Tensor, batch: Batch) -> Tensor:
        own = batch["shares"]
        targets, shares = (
            torch.cat([batch["targets"], batch["partners"]]),
            torch.cat([own, 1 - own]),
        )
        logits, known, recipe = logits.repeat(2, 1), targets != OUTLIER, self._recipe
        naming = cross_entropy(
            logits + self._handicaps,
            targets,
            self._weights,
            ignore_index=OUTLIER,
            reduction="none",
            label_smoothing=recipe.label_smoothing,
        )
        energies = -logits.logsumexp(dim=1)
        excess = torch.where(
            known, energies - recipe.known_energy, recipe.outlier_energy - energies
        )
        margins = 2 * (shares * excess.relu().square()).sum() / len(own)
        named = (shares * known).sum().clamp(min=1)
        return (shares * naming).sum() / named + self._margin_weight * margins
