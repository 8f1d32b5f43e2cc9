"""The classifier's architecture."""

import timm
import torch
from timm.data import IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD
from torch import Tensor, nn

from trapline.errors import ConfigError
from trapline_training.layers import Standardise

DROPOUT = 0.3
DROPOUT_PASSES = 24


class Classifier(nn.Module):
    """BGR bytes in, one logit a species out."""

    def __init__(self, model: str, species: int, pretrained: bool) -> None:
        super().__init__()
        if not timm.is_model(model):
            raise ConfigError(f"classifier.model: timm has no model {model!r}")
        self.normalise = Standardise(IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD)
        self.backbone = timm.create_model(
            model, pretrained=pretrained, num_classes=species, drop_rate=DROPOUT
        )
        # timm's initial weights scale with 1 / sqrt(classes), which is huge for a few species.
        nn.init.normal_(self.backbone.get_classifier().weight, std=0.01)

    def forward(self, pixels: Tensor) -> Tensor:
        return self.backbone(self.normalise(pixels))


class Voter(nn.Module):
    """A classifier as it ships: crops x passes x species, the first pass without dropout.

    An export drops dropout, so the head's masks are drawn once and become part of the graph.
    """

    masks: Tensor

    def __init__(self, classifier: Classifier) -> None:
        super().__init__()
        self.classifier = classifier
        width = classifier.backbone.get_classifier().weight.shape[1]
        draws = torch.rand(DROPOUT_PASSES, width, generator=torch.Generator().manual_seed(0))
        masks = torch.cat([torch.ones(1, width), (draws >= DROPOUT) / (1 - DROPOUT)])
        self.register_buffer("masks", masks)
        self.eval()

    def forward(self, pixels: Tensor) -> Tensor:
        backbone = self.classifier.backbone
        maps = backbone.forward_features(self.classifier.normalise(pixels))
        features = backbone.forward_head(maps, pre_logits=True).flatten(1)
        head = backbone.get_classifier()
        return nn.functional.linear(
            features[:, None] * self.masks, head.weight.flatten(1), head.bias
        )
