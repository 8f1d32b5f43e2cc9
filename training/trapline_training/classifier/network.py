"""The classifier's architecture."""

import timm
from torch import Tensor, nn

from trapline.errors import ConfigError
from trapline_training.layers import FromBytes


class Classifier(nn.Module):
    """BGR bytes in, one logit a species out."""

    def __init__(self, model: str, species: int, pretrained: bool) -> None:
        super().__init__()
        if not timm.is_model(model):
            raise ConfigError(f"classifier.model: timm has no model {model!r}")
        self.from_bytes = FromBytes(imagenet=True)
        self.backbone = timm.create_model(
            model, pretrained=pretrained, num_classes=species, drop_rate=0.3
        )
        # timm's initial weights scale with 1 / sqrt(classes), which is huge for a few species.
        nn.init.normal_(self.backbone.get_classifier().weight, std=0.01)

    def forward(self, pixels: Tensor) -> Tensor:
        return self.backbone(self.from_bytes(pixels))
