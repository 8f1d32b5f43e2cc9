"""Input layers, and a faster convolution.

Normalisation is exported as part of each graph, so the trap cannot do it differently.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn.functional import avg_pool2d, conv2d, interpolate, pad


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


class _CpuDepthwise(nn.Conv2d):
    """A strided or 5x5 depthwise convolution, in the form that a CPU trains fastest."""

    def forward(self, input: Tensor) -> Tensor:
        with torch.autocast("cpu", enabled=False):
            return self._in_float32(input.float()).to(input.dtype)

    def _in_float32(self, maps: Tensor) -> Tensor:
        rim, side = self.kernel_size[0] // 2, max(maps.shape[2:])
        if side > 2 * rim or (self.padding, self.dilation) != ((rim, rim), (1, 1)):
            return super().forward(maps)
        # oneDNN is several times slower where the kernel is larger than the map. So the map is
        # padded first, and the kernel loses the taps that would meet nothing but padding.
        reach = min(rim, side - 1)
        taps = slice(rim - reach, rim + reach + 1)
        kernel = self.weight[..., taps, taps]
        return conv2d(pad(maps, [reach] * 4), kernel, self.bias, self.stride, groups=self.groups)


def move_to(network: nn.Module, device: torch.device) -> nn.Module:
    """Put a network on a device, in the form in which that device trains it fastest."""
    # Nearly every step has the same shapes, so it pays to try out cuDNN's kernels once.
    torch.backends.cudnn.benchmark = True
    for layer in network.modules() if device.type == "cpu" else ():
        slow = type(layer) is nn.Conv2d and (layer.stride[0] > 1 or layer.kernel_size[0] > 3)
        if slow and isinstance(layer, nn.Conv2d) and layer.groups > 1:
            layer.__class__ = _CpuDepthwise
    return network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]


def autocast(device: torch.device) -> torch.autocast:
    """bfloat16 where the hardware has it; emulated, it is slower than float32."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        # A torch that cannot say trains in float32.
        can_say = hasattr(torch.cpu, "get_capabilities")
        native = can_say and bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    return torch.autocast(device.type, torch.bfloat16, enabled=native)
