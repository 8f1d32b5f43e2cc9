"""Input layers, and a faster convolution.

Normalisation is exported as part of each graph, so the trap cannot do it differently.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn.functional import avg_pool2d, interpolate


def _rgb_planes(pixels: Tensor) -> Tensor:
    return pixels.float().permute(0, 3, 1, 2)[:, [2, 1, 0]]


class Standardise(nn.Module):
    """Turn BGR bytes into RGB planes, with a mean and deviation given on a scale of 0 to 1."""

    gain: Tensor
    offset: Tensor

    def __init__(self, mean: Sequence[float], std: Sequence[float]) -> None:
        super().__init__()
        centre, spread = (torch.tensor(values).view(1, 3, 1, 1) for values in (mean, std))
        self.register_buffer("gain", 1 / (255 * spread))
        self.register_buffer("offset", -centre / spread)

    def forward(self, pixels: Tensor) -> Tensor:
        planes = _rgb_planes(pixels) * self.gain + self.offset
        return planes.contiguous(memory_format=torch.channels_last)


class AgainstCard(nn.Module):
    """Turn BGR bytes into RGB contrast with the card nearby, whatever its colour and light."""

    def forward(self, pixels: Tensor) -> Tensor:
        planes = _rgb_planes(pixels)
        card = avg_pool2d(avg_pool2d(planes, 16), 7, 1, 3, count_include_pad=False)
        # The constant keeps noise on a dark bench from being amplified.
        gain = 6 / (card.amax(dim=1, keepdim=True) + 50)
        card, gain = (interpolate(x, scale_factor=16.0, mode="bilinear") for x in (card, gain))
        return ((planes - card) * gain).contiguous(memory_format=torch.channels_last)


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


def autocast(device: torch.device) -> torch.autocast:
    """bfloat16 where the hardware has it; emulated, it is slower than float32."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        # A torch that cannot say trains in float32.
        can_say = hasattr(torch.cpu, "get_capabilities")
        native = can_say and bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    return torch.autocast(device.type, torch.bfloat16, enabled=native)
