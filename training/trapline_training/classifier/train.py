"""Train the classifier to name known insects and to give everything else a high energy."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from trapline_training.classifier.crops import CropMaker
from trapline_training.classifier.network import Classifier
from trapline_training.data.labels import Vocabulary
from trapline_training.data.library import Library
from trapline_training.fit import Batch, fit
from trapline_training.recipe import ClassifierRecipe, Recipe

OUTLIER = -1


def energy_margin_loss(logits: Tensor, targets: Tensor, recipe: ClassifierRecipe) -> Tensor:
    """Cross-entropy on known insects, plus squared hinges on the energy of every crop."""
    known = targets != OUTLIER
    energies = -logits.logsumexp(dim=1)
    excess = torch.where(known, energies - recipe.known_energy, recipe.outlier_energy - energies)
    naming = cross_entropy(logits, targets, ignore_index=OUTLIER, reduction="sum")
    margins = 2 * excess.relu().square().mean()
    return naming / known.sum().clamp(min=1) + recipe.margin_weight * margins


def train_classifier(
    network: Classifier, library: Library, recipe: Recipe, checkpoint: Path
) -> None:
    settings = recipe.classifier
    make_crop = CropMaker(library, settings)
    outputs = {species.label: index for index, species in enumerate(Vocabulary(recipe).species)}

    def make_batch(rng: np.random.Generator) -> Batch:
        crops, names = zip(*(make_crop(rng) for _ in range(settings.batch)), strict=True)
        return {
            "pixels": torch.from_numpy(np.stack(crops)),
            "targets": torch.tensor([outputs.get(name, OUTLIER) for name in names]),
        }

    def loss_of(logits: Tensor, batch: Batch) -> Tensor:
        return energy_margin_loss(logits.float(), batch["targets"], settings)

    fit(network, make_batch, loss_of, settings, recipe.seed, checkpoint)
