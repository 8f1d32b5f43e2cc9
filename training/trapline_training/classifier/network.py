"""The classifier's architecture."""

from collections.abc import Callable

import numpy as np
import timm
import torch
from timm.models import group_parameters
from torch import Tensor, nn
from torch.nn.functional import dropout, linear, normalize

from trapline.arrays import Pixels
from trapline.errors import ConfigError
from trapline_training.layers import Standardise, autocast
from trapline_training.recipe import ClassifierRecipe

DROPOUT_PASSES = 24
COSINE_SCALE = 16.0
_BATCH = 64


class Classifier(nn.Module):
    """BGR bytes in, one logit a species out.

    A cosine head scores the angle to each species' direction, so a rare species' logits are as
    large as a common one's, and what resembles none has a high energy.
    """

    centre: Tensor

    def __init__(self, recipe: ClassifierRecipe, species: int, pretrained: bool) -> None:
        super().__init__()
        self.backbone = _backbone(recipe, species, pretrained)
        statistics = self.backbone.pretrained_cfg
        self.normalise = Standardise(statistics["mean"], statistics["std"])
        self.is_cosine, self._dropout = recipe.head == "cosine", recipe.dropout
        # timm's initial weights scale with 1 / sqrt(classes), which is huge for a few species.
        nn.init.normal_(self.head.weight, std=0.01)
        if self.is_cosine:
            self.register_buffer("centre", torch.zeros(self.head.weight.shape[1]))
            self.head.bias.requires_grad_(False)
        stages = group_parameters(self.backbone, self.backbone.group_matcher(coarse=True))
        frozen = min(recipe.frozen_stages, len(stages) - 2) if recipe.pretrained else 0
        for _, names in sorted(stages.items())[:frozen]:
            for name in names:
                self.backbone.get_parameter(name).requires_grad_(False)
        for layer in self.backbone.modules() if recipe.frozen_depthwise else ():
            if isinstance(layer, nn.Conv2d) and layer.groups > 1:
                layer.requires_grad_(False)

    @property
    def head(self) -> nn.Linear:
        return self.backbone.get_classifier()

    def train(self, mode: bool = True) -> "Classifier":
        """A frozen layer keeps its statistics too."""
        super().train(mode)
        for layer in self.backbone.modules():
            if (
                isinstance(layer, nn.BatchNorm2d | nn.BatchNorm1d)
                and not layer.weight.requires_grad
            ):
                layer.eval()
        return self

    def pooled(self, pixels: Tensor) -> Tensor:
        maps = self.backbone.forward_features(self.normalise(pixels))
        return self.backbone.forward_head(maps, pre_logits=True).flatten(1).float()

    def features(self, pixels: Tensor) -> Tensor:
        """What the head sees."""
        pooled = self.pooled(pixels)
        return normalize(pooled - self.centre) if self.is_cosine else pooled

    def logits(self, features: Tensor) -> Tensor:
        weight = self.head.weight.flatten(1)
        with torch.autocast(features.device.type, enabled=False):
            if self.is_cosine:
                return linear(features, COSINE_SCALE * normalize(weight))
            return linear(features, weight, self.head.bias)

    def forward(self, pixels: Tensor) -> Tensor:
        return self.logits(dropout(self.features(pixels), self._dropout, self.training))

    @torch.no_grad()
    def take_weights(
        self, old: "Classifier", old_labels: list[str], labels: list[str]
    ) -> list[int]:
        """Copy another's backbone, and its outputs for the same species. Return the rest."""
        head, weights = dict(self.head.named_parameters()), old.state_dict()
        for name, tensor in self.state_dict(keep_vars=True).items():
            if name in weights and not any(tensor is one for one in head.values()):
                tensor.copy_(weights[name])
        same_head = old.is_cosine == self.is_cosine
        rows = {label: row for row, label in enumerate(old_labels) if same_head}
        for row, label in enumerate(labels):
            for name, tensor in head.items() if label in rows else ():
                tensor[row] = old.head.get_parameter(name)[rows[label]]
        return [row for row, label in enumerate(labels) if label not in rows]

    @torch.no_grad()
    def infer(self, part: Callable[[Tensor], Tensor], crops: Pixels) -> Tensor:
        """Run one of the methods above on any number of crops, in evaluation mode."""
        self.eval()
        device = self.head.weight.device
        batches = torch.from_numpy(np.ascontiguousarray(crops)).split(_BATCH)
        with autocast(device):
            return torch.cat([part(batch.to(device)) for batch in batches]).cpu()


def _backbone(recipe: ClassifierRecipe, species: int, pretrained: bool) -> timm.models.MobileNetV3:
    if not timm.is_model(recipe.model):
        raise ConfigError(f"classifier.model: timm has no model {recipe.model!r}")
    try:
        defaults = timm.get_pretrained_cfg(recipe.model)
        size = {"img_size": recipe.side_px} if defaults and defaults.fixed_input_size else {}
        backbone = timm.create_model(recipe.model, pretrained, num_classes=species, **size)
        with torch.no_grad():
            backbone.eval()(torch.zeros(1, 3, recipe.side_px, recipe.side_px))
    except OSError as error:
        raise ConfigError(
            f"the weights of {recipe.model} cannot be had from huggingface.co or its local "
            "cache; train once with a connection, or set pretrained = false"
        ) from error
    except (RuntimeError, AssertionError, TypeError) as error:
        raise ConfigError(
            f"classifier.model: {recipe.model} at {recipe.side_px} pixels: {error}"
        ) from error
    if not isinstance(backbone.get_classifier(), nn.Linear | nn.Conv2d):
        raise ConfigError(f"classifier.model: {recipe.model} does not end in one linear layer")
    return backbone


class Voter(nn.Module):
    """A classifier as it ships: crops x passes x species, the first pass without dropout.

    An export drops dropout, so the head's masks are drawn once and become part of the graph.
    The trap gates on energy; another score is shifted into the logits as their energy, which
    changes no vote.
    """

    masks: Tensor

    def __init__(self, classifier: Classifier, rate: float, score: nn.Module | None = None) -> None:
        """`rate` is the share of the features that each pass drops."""
        super().__init__()
        self.classifier, self.score = classifier, score
        width = classifier.head.weight.shape[1]
        draws = torch.rand(DROPOUT_PASSES, width, generator=torch.Generator().manual_seed(0))
        masks = torch.cat([torch.ones(1, width), (draws >= rate) / (1 - rate)])
        self.register_buffer("masks", masks)
        self.eval()

    def forward(self, pixels: Tensor) -> Tensor:
        features = self.classifier.features(pixels)
        logits = self.classifier.logits(features[:, None] * self.masks)
        if self.score is None:
            return logits
        return logits.log_softmax(dim=2) - self.score(features, logits[:, 0])[:, None, None]
