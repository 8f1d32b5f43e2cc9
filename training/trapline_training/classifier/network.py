"""The classifier's architecture."""

import timm
from timm.data import IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD
from torch import Tensor, nn

from trapline.errors import ConfigError
from trapline_training.layers import Standardise


class Classifier(nn.Module):
    """BGR bytes in, one logit a species out."""

    def __init__(self, model: str, species: int, pretrained: bool) -> None:
        super().__init__()
        if not timm.is_model(model):
            raise ConfigError(f"classifier.model: timm has no model {model!r}")
        self.normalise = Standardise(IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD)
        self.backbone = timm.create_model(
            model, pretrained=pretrained, num_classes=species, drop_rate=0.3
        )
        # timm's initial weights scale with 1 / sqrt(classes), which is huge for a few species.
        nn.init.normal_(self.backbone.get_classifier().weight, std=0.01)

    def forward(self, pixels: Tensor) -> Tensor:
        return self.backbone(self.normalise(pixels))
