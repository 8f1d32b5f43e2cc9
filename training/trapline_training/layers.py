"""Layers that both networks use."""

import torch
from timm.data import IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD
from torch import Tensor, nn


class FromBytes(nn.Module):
    """Turn a batch of BGR bytes into normalised RGB planes.

    It is exported as part of the graph, so the trap cannot normalise differently.
    """

    gain: Tensor
    offset: Tensor

    def __init__(self, imagenet: bool) -> None:
        super().__init__()
        mean = torch.tensor(IMAGENET_DEFAULT_MEAN if imagenet else (0.0, 0.0, 0.0))
        std = torch.tensor(IMAGENET_DEFAULT_STD if imagenet else (1.0, 1.0, 1.0))
        self.register_buffer("gain", (1 / (255 * std)).view(1, 3, 1, 1))
        self.register_buffer("offset", (-mean / std).view(1, 3, 1, 1))

    def forward(self, pixels: Tensor) -> Tensor:
        planes = pixels.float().permute(0, 3, 1, 2)[:, [2, 1, 0]]
        return (planes * self.gain + self.offset).contiguous(memory_format=torch.channels_last)


class _Float32Conv(nn.Conv2d):
    def forward(self, input: Tensor) -> Tensor:
        with torch.autocast("cpu", enabled=False):
            return super().forward(input.float()).to(input.dtype)


def avoid_slow_bfloat16(network: nn.Module) -> None:
    """On CPUs, strided and 5x5 depthwise convolutions train several times faster in float32."""
    for layer in network.modules():
        slow = type(layer) is nn.Conv2d and (layer.stride[0] > 1 or layer.kernel_size[0] > 3)
        if slow and isinstance(layer, nn.Conv2d) and layer.groups > 1:
            layer.__class__ = _Float32Conv
