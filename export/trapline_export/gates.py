"""The scores that can stand in for energy in a bundle, on about energy's scale."""

from typing import Literal

import torch
from torch import Tensor, nn

from trapline_training.classifier.examples import Examples
from trapline_training.classifier.network import Classifier
from trapline_training.evaluation.scores import Mahalanobis

Gate = Literal["energy", "softmax", "mahalanobis"]
_DISTANCE_SCALE = 4.0


class SoftmaxScore(nn.Module):
    """The log odds against the likeliest species, which ranks as maximum softmax does."""

    def forward(self, _features: Tensor, logits: Tensor) -> Tensor:
        best = logits.amax(dim=1, keepdim=True)
        others = (logits - best).exp() * (logits < best)
        return (others.sum(dim=1) + 1e-12).log()


class MahalanobisScore(nn.Module):
    whitening: Tensor
    means: Tensor

    def __init__(self, classifier: Classifier, known: Examples) -> None:
        super().__init__()
        fitted = Mahalanobis(
            classifier.infer(classifier.features, known.crops).numpy(), known.targets
        )
        self.register_buffer("whitening", torch.tensor(fitted.whitening, dtype=torch.float32))
        self.register_buffer("means", torch.tensor(fitted.means, dtype=torch.float32))

    def forward(self, features: Tensor, _logits: Tensor) -> Tensor:
        apart = (features @ self.whitening)[:, None] - self.means
        return _DISTANCE_SCALE * apart.square().mean(dim=2).amin(dim=1).log()
