"""Train the classifier, by any of the recipes."""

from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch.nn.functional import cross_entropy, normalize

from trapline_training import ranks
from trapline_training.classifier.batches import Draw, ExampleDraw, draw_batch
from trapline_training.classifier.examples import OUTLIER, Examples
from trapline_training.classifier.loss import Loss
from trapline_training.classifier.network import Classifier
from trapline_training.fit import Task, fit
from trapline_training.recipe import ClassifierRecipe

CLASSIFIER = "classifier.pt"
_COSINE_HEAD_PACE = 5.0
_EXAMPLES_A_DIRECTION = 50


def tuned_head(recipe: ClassifierRecipe) -> str:
    """The second stage's checkpoint."""
    return f"classifier-head-{recipe.head_steps}-{recipe.head_learning_rate:g}.pt"


def train_classifier(
    network: Classifier,
    recipe: ClassifierRecipe,
    training: Examples,
    validation: Examples,
    seed: int,
    folder: Path,
    scenes: Draw | None = None,
) -> None:
    """Batches are views of the training examples, unless `scenes` composes them."""
    device, known = ranks.device(), validation.known
    counts = np.bincount(training.known.targets, minlength=len(network.head.weight))
    sizes = torch.from_numpy(counts).clamp(min=1).float().to(device)
    has_outliers = scenes is not None or OUTLIER in training.targets

    def validate() -> float:
        logits, targets = network.infer(network, known.crops), torch.from_numpy(known.targets)
        return cross_entropy(logits, targets, label_smoothing=recipe.label_smoothing).item()

    task = Task(
        partial(draw_batch, scenes or ExampleDraw(training, recipe), recipe),
        Loss(recipe, sizes, has_outliers),
        {network.head.weight: _COSINE_HEAD_PACE} if network.is_cosine else {},
        validate,
    )
    fit(network, task, recipe, seed, folder / CLASSIFIER)
    if recipe.head_steps:
        network.requires_grad_(False)
        network.head.requires_grad_(True)
        second = {"steps": recipe.head_steps, "learning_rate": recipe.head_learning_rate}
        fit(network, task, recipe.model_copy(update=second), seed + 1, folder / tuned_head(recipe))


@torch.no_grad()
def aim_head(network: Classifier, examples: Examples, new: list[int]) -> None:
    """Point the cosine head's new species at the mean of their examples.

    A random head would undo what the backbone knows before a species of three pictures is learned.
    """
    if not (network.is_cosine and new):
        return
    rows = [np.flatnonzero(examples.targets == t)[:_EXAMPLES_A_DIRECTION] for t in (*new, OUTLIER)]
    some = examples.take(np.concatenate(rows))
    pooled = network.to(ranks.device()).infer(network.pooled, some.crops).to(ranks.device())
    if not network.centre.any():
        network.centre.copy_(pooled.mean(dim=0))
    for target in new:
        direction = normalize(pooled[some.targets == target] - network.centre).mean(dim=0)
        # The random start stays in it, for a lone species whose mean is the centre.
        row = network.head.weight[target]
        row.copy_(normalize(direction + 0.01 * row.flatten(), dim=0).view_as(row))
