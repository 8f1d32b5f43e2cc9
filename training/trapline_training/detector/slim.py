"""A YOLO of plain convolutions, which CPUs and TensorRT both run close to their peak."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import avg_pool2d, conv2d, interpolate
from ultralytics.nn.modules import Detect

# Keeps faint marks from being amplified in a colour that the card lacks.
_FLOOR = 40


def _conv(inputs: int, outputs: int, side: int = 3, stride: int = 1) -> nn.Sequential:
    # ReLU, as runtimes fuse it into the convolution.
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, side, stride, side // 2, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    )


class _Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.branch = nn.Sequential(_conv(width, width), *_conv(width, width)[:-1])

    def forward(self, features: Tensor) -> Tensor:
        return (self.branch(features) + features).relu()


class _Stem(nn.Module):
    """BGR bytes in; at stride 4, contrast with the card nearby, whatever its colour."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.patches = nn.Conv2d(3, width, 4, 4, bias=False)
        self.norm = nn.BatchNorm2d(width)

    def forward(self, pixels: Tensor) -> Tensor:
        # The root halves the effect of exposure, at a fraction of a logarithm's cost.
        planes = (pixels.float() + _FLOOR).sqrt().permute(0, 3, 1, 2)
        cells = avg_pool2d(planes[:, :, ::4, ::4], 4)
        card = avg_pool2d(cells, 7, 1, 3, count_include_pad=False)
        card = interpolate(card, scale_factor=4.0, mode="bilinear")
        # Being linear, the patches can lose the card at their own stride, which is cheaper.
        cancelling = -self.patches.weight.sum(dim=(2, 3), keepdim=True)
        return self.norm(self.patches(planes) + conv2d(card, cancelling)).relu_()


class SlimYolo(nn.Module):
    """Widths are multiples of 16, the block of ONNX Runtime's fastest layout."""

    def __init__(self) -> None:
        super().__init__()
        self.stem = _Stem(32)
        self.down8 = nn.Sequential(_conv(32, 48, stride=2), _Residual(48))
        self.down16 = nn.Sequential(_conv(48, 64, stride=2), _Residual(64), _Residual(64))
        self.down32 = nn.Sequential(_conv(64, 96, stride=2), _Residual(96), _conv(96, 64, 1))
        self.mix16, self.narrow16 = _conv(64, 64), _conv(64, 48, 1)
        self.mix8 = _conv(48, 48)
        head = Detect(nc=1, reg_max=1, ch=(48, 64, 64))
        head.cv2, head.cv3 = (
            nn.ModuleList(nn.Sequential(nn.Conv2d(width, outputs, 1)) for width in (48, 64, 64))
            for outputs in (4, 1)
        )
        head.stride = torch.tensor([8.0, 16.0, 32.0])
        head.bias_init()
        # ultralytics' loss looks for the head here.
        self.model = nn.ModuleList([head])

    def forward(self, pixels: Tensor) -> Any:
        at8 = self.down8(self.stem(pixels))
        at16 = self.down16(at8)
        at32 = self.down32(at16)
        at16 = self.mix16(at16 + interpolate(at32, scale_factor=2.0))
        at8 = self.mix8(at8 + interpolate(self.narrow16(at16), scale_factor=2.0))
        return self.model[0]([at8, at16, at32])
