"""Muon for the convolutions' kernels, and AdamW for the rest."""

from collections.abc import Callable

import torch
from torch import Tensor

# A kernel with fewer inputs or outputs than this is an input or output layer.
_MIN_WIDTH = 16
# About the size of AdamW's steps, so that one learning rate serves both.
_STEP_RMS = 0.2
_MOMENTUM = 0.95
# Keller Jordan's quintic, five rounds of which bring every singular value close to 1.
_QUINTIC, _ROUNDS = (3.4445, -4.7750, 2.0315), 5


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
                momentum = self.state[kernel]["momentum"].lerp_(kernel.grad, 1 - _MOMENTUM)
                update = _orthogonal(kernel.grad.lerp(momentum, _MOMENTUM).flatten(1))
                size = _STEP_RMS * max(update.shape) ** 0.5
                kernel.mul_(1 - group["lr"] * group["weight_decay"])
                kernel.add_(update.view(kernel.shape), alpha=-group["lr"] * size)
                kernel.grad = None
        super().step(closure)


def _orthogonal(matrix: Tensor) -> Tensor:
    """Even out a matrix's singular values, by Newton-Schulz rounds on its small Gram matrix.

    The libraries' versions work in bfloat16, which on a CPU without it takes twice as long as the
    rest of a step.
    """
    matrix = matrix / (matrix.norm() + 1e-7)
    gram = matrix @ matrix.T
    whole = identity = torch.eye(len(gram), device=gram.device)
    constant, linear, square = _QUINTIC
    for _ in range(_ROUNDS):
        factor = torch.addmm(gram, gram, gram, beta=linear, alpha=square) + constant * identity
        whole, gram = factor @ whole, factor @ gram @ factor
    return whole @ matrix
