"""Muon for the convolutions' kernels, and AdamW for the rest."""

from collections.abc import Callable

import torch
from ultralytics.optim.muon import muon_update

# A kernel with fewer inputs or outputs than this is an input or output layer.
_MIN_WIDTH = 16
# About the size of AdamW's steps, so that one learning rate serves both.
_STEP_RMS = 0.2


class Muon(torch.optim.AdamW):
    @torch.no_grad()
    def step(self, closure: Callable[[], float] | None = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            kernels = [
                one
                for one in group["params"]
                if one.ndim == 4 and min(one.shape[:2]) >= _MIN_WIDTH and one.grad is not None
            ]
            for kernel in kernels:
                # AdamW expects a step count in every state that it loads.
                self.state.setdefault(kernel, {"step": 0, "momentum": torch.zeros_like(kernel)})
            momenta = [self.state[kernel]["momentum"] for kernel in kernels]
            updates = muon_update([kernel.grad for kernel in kernels], momenta) if kernels else []
            for kernel, update in zip(kernels, updates, strict=True):
                size = _STEP_RMS * kernel[0].numel() ** 0.5
                kernel.mul_(1 - group["lr"] * group["weight_decay"])
                kernel.add_(update, alpha=-group["lr"] * size)
                kernel.grad = None
        super().step(closure)
