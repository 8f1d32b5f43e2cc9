"""The feature network's architecture."""

import numpy as np
import timm
import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

BACKBONE = "mobilenetv3_large_100.ra_in1k"
# The later stages know ImageNet's objects, and tell small insects apart less well.
STAGES = 5
_MEAN, _SPREAD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


def on_grey_card(pixels: Tensor) -> Tensor:
    """Turn BGR bytes into a network's input, with the card made grey and the light evened out."""
    colours = pixels.float()
    rim = torch.cat([colours[:, 0], colours[:, -1], colours[:, :, 0], colours[:, :, -1]], dim=1)
    card = rim.mean(dim=1, keepdim=True)
    # A grid line or a neighbour may cross the rim. ONNX has no median, and this comes near it.
    for _ in range(3):
        weights = 1 / ((rim - card).abs().sum(dim=2, keepdim=True) + 8)
        card = (weights * rim).sum(dim=1, keepdim=True) / weights.sum(dim=1, keepdim=True)
    card = card[..., [2, 1, 0]].transpose(1, 2)[..., None]
    gain = 0.6 / (card.amax(dim=1, keepdim=True) + 10)
    grey = ((colours.permute(0, 3, 1, 2)[:, [2, 1, 0]] - card) * gain + 0.55).clamp(0, 1)
    return (grey - torch.tensor(_MEAN)[:, None, None]) / torch.tensor(_SPREAD)[:, None, None]


class FeatureNetwork(nn.Module):
    """BGR bytes in, features of unit length out."""

    def __init__(self, width: int) -> None:
        super().__init__()
        backbone = timm.create_model(BACKBONE, pretrained=True)
        self.stem = nn.Sequential(backbone.conv_stem, backbone.bn1)
        self.stages = backbone.blocks[:STAGES]
        channels = sum(stage[-1].bn3.num_features for stage in self.stages[1:])
        self.projection = nn.Linear(2 * channels, width)

    def pooled(self, pixels: Tensor) -> Tensor:
        """Return the mean and spread of every stage's maps, weighted towards the middle."""
        maps, parts = self.stages[0](self.stem(on_grey_card(pixels))), []
        for stage in self.stages[1:]:
            maps = stage(maps)
            window = torch.tensor(np.hanning(int(maps.shape[-1]) + 2)[1:-1], dtype=torch.float32)
            weights = torch.outer(window, window).flatten() / window.sum() ** 2
            flat = maps.flatten(2)
            # ONNX Runtime is slower over these sums if they are products of matrices.
            mean = (flat * weights).sum(dim=2)
            variance = ((flat - mean[..., None]).square() * weights).sum(dim=2)
            parts += [mean, (variance + 1e-3).sqrt()]
        return torch.cat(parts, dim=1)

    def forward(self, pixels: Tensor) -> Tensor:
        return normalize(self.projection(self.pooled(pixels)))
