"""A YOLO on pretrained MobileNetV3, which learns in few steps."""

from typing import Any

import timm
import torch
from torch import Tensor, nn
from ultralytics.nn.modules import Conv, Detect

_BACKBONE = "mobilenetv3_large_100.ra_in1k"


class MobileYolo(nn.Module):
    """Five stages of MobileNetV3 under a Detect head. Stride 4 parts touching whiteflies."""

    def __init__(self, frozen_stages: int, pretrained: bool) -> None:
        super().__init__()
        backbone = timm.create_model(_BACKBONE, pretrained=pretrained)
        stem = nn.Sequential(backbone.conv_stem, backbone.bn1, backbone.blocks[0])
        self.stages = nn.ModuleList([stem, *backbone.blocks[1:5]])
        self._frozen_stages = frozen_stages
        self.stages[:frozen_stages].requires_grad_(False)
        _drop_squeeze_excite(self.stages)
        self.narrow = Conv(112, 64, 1)
        self.mix16 = Conv(64, 64, 3)
        self.mix32 = nn.Sequential(Conv(64, 64, 3, 2), Conv(64, 64, 3))
        self.mix8 = nn.Sequential(Conv(40 + 64, 64, 1), Conv(64, 48, 3))
        self.mix4 = Conv(24 + 48, 32, 1)
        head = Detect(nc=1, reg_max=8, ch=(32, 48, 64, 64))
        head.stride = torch.tensor([4.0, 8.0, 16.0, 32.0])
        head.bias_init()
        # ultralytics' loss looks for the head here.
        self.model = nn.ModuleList([head])

    def train(self, mode: bool = True) -> "MobileYolo":
        super().train(mode)
        self.stages[: self._frozen_stages].eval()
        return self

    def forward(self, planes: Tensor) -> Any:
        at4 = self.stages[1](self.stages[0](planes))
        at8 = self.stages[2](at4)
        at16 = self.narrow(self.stages[4](self.stages[3](at8)))
        at32 = self.mix32(at16)
        at16 = self.mix16(at16 + _double(at32))
        at8 = self.mix8(torch.cat([at8, _double(at16)], 1))
        at4 = self.mix4(torch.cat([at4, _double(at8)], 1))
        return self.model[0]([at4, at8, at16, at32])


def _double(features: Tensor) -> Tensor:
    return nn.functional.interpolate(features, scale_factor=2.0)


@torch.no_grad()
def _drop_squeeze_excite(stages: nn.Module) -> None:
    """Replace each gate by its resting value.

    The gates average over the whole input, so an insect's score would depend on the tile's
    size and on what lies at its far end.
    """
    for block in list(stages.modules()):
        if hasattr(getattr(block, "se", None), "conv_reduce"):
            gate: Any = block
            typical = gate.bn2.act(gate.bn2.bias + 0.4 * gate.bn2.weight.abs()).view(1, -1, 1, 1)
            opening = gate.se.gate(gate.se.conv_expand(gate.se.act1(gate.se.conv_reduce(typical))))
            gate.conv_pwl.weight *= opening.clamp(min=0.1)
            gate.se = nn.Identity()
