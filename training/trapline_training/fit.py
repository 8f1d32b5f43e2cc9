"""The optimisation loop that both networks share, with checkpoints."""

import logging
import math
import os
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn
from torch.utils.data import DataLoader, Dataset
from tqdm import tqdm

from trapline.errors import TraplineError
from trapline_training.layers import avoid_slow_bfloat16
from trapline_training.recipe import Schedule

log = logging.getLogger(__name__)

Batch = dict[str, Tensor]
CHECKPOINT_STEPS = 250
_AVERAGE_STEPS = 10
_PRETRAINED_PACE = 0.3


class _Batches(Dataset[Batch]):
    """Each step's batch comes from its own seed, so a resumed run sees the same ones."""

    def __init__(self, make: Callable[[np.random.Generator], Batch], seed: int) -> None:
        self._make, self._seed = make, seed

    def __getitem__(self, step: int) -> Batch:
        return self._make(np.random.default_rng([self._seed, step]))


def training_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def read_checkpoint(path: Path) -> dict[str, Any]:
    return torch.load(path, map_location="cpu", weights_only=True)


def fit(
    network: nn.Module,
    make_batch: Callable[[np.random.Generator], Batch],
    loss_of: Callable[[Any, Batch], Tensor],
    schedule: Schedule,
    seed: int,
    checkpoint: Path,
    pretrained: nn.Module | None = None,
) -> None:
    """Train from the checkpoint, if there is one. Its "weights" are a moving average.

    The `pretrained` part learns more slowly than the rest, to keep what it knows.
    """
    device = training_device()
    avoid_slow_bfloat16(network)
    network.to(device, memory_format=torch.channels_last).train()  # type: ignore[call-overload]
    optimiser = _optimiser(network, schedule, pretrained)
    # The average reaches back over about a tenth of the run.
    decay = max(0.0, 1 - 10 * _AVERAGE_STEPS / schedule.steps)
    average = AveragedModel(network, multi_avg_fn=get_ema_multi_avg_fn(decay), use_buffers=True)
    start = 0
    if checkpoint.exists():
        saved = read_checkpoint(checkpoint)
        start = saved["step"]
        log.info("%s is at step %d of %d", checkpoint, start, schedule.steps)
        if start >= schedule.steps:
            return
        network.load_state_dict(saved["latest"])
        optimiser.load_state_dict(saved["optimiser"])
        average.module.load_state_dict(saved["weights"])
        average.n_averaged.fill_(1)

    batches = DataLoader(
        _Batches(make_batch, seed),
        batch_size=None,
        sampler=range(start, schedule.steps),
        num_workers=min(16, os.cpu_count() or 1) if device.type == "cuda" else 0,
    )
    progress = tqdm(
        batches, desc=checkpoint.stem, initial=start, total=schedule.steps, disable=None
    )
    losses = []
    for step, batch in enumerate(progress, start + 1):
        for group in optimiser.param_groups:
            group["lr"] = group["peak_lr"] * _pace(step / schedule.steps)
        batch = {name: tensor.to(device) for name, tensor in batch.items()}
        with torch.autocast(device.type, torch.bfloat16, enabled=_has_bfloat16(device)):
            output = network(batch["pixels"])
        loss = loss_of(output, batch)
        losses.append(loss.item())
        if not math.isfinite(losses[-1]):
            raise TraplineError(f"{checkpoint.stem} diverged; lower its learning_rate")
        optimiser.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(network.parameters(), 10.0, foreach=True)
        optimiser.step()
        if step % _AVERAGE_STEPS == 0 or step == schedule.steps:
            average.update_parameters(network)
        if step % CHECKPOINT_STEPS == 0 or step == schedule.steps:
            state = {
                "step": step,
                "weights": average.module.state_dict(),
                "architecture": getattr(network, "architecture", None),
                "latest": network.state_dict(),
                "optimiser": optimiser.state_dict(),
            }
            unfinished = checkpoint.with_suffix(".part")
            torch.save(state, unfinished)
            unfinished.replace(checkpoint)
            log.info("%s step %d: loss %.3f", checkpoint.stem, step, np.mean(losses))
            losses.clear()


def _optimiser(
    network: nn.Module, schedule: Schedule, pretrained: nn.Module | None
) -> torch.optim.Optimizer:
    slow = set(pretrained.parameters() if pretrained else ())
    kinds = defaultdict(list)
    for tensor in network.parameters():
        if tensor.requires_grad:
            kinds[tensor in slow, tensor.ndim > 1].append(tensor)
    groups = [
        {
            "params": tensors,
            "peak_lr": schedule.learning_rate * (_PRETRAINED_PACE if is_slow else 1),
            "weight_decay": schedule.weight_decay if is_kernel else 0.0,
        }
        for (is_slow, is_kernel), tensors in kinds.items()
    ]
    return torch.optim.AdamW(groups, fused=True)


def _pace(done: float) -> float:
    """A short warm-up, then a cosine."""
    return min(1.0, done / 0.03) * (0.02 + 0.49 * (1 + math.cos(math.pi * done)))


def _has_bfloat16(device: torch.device) -> bool:
    """Emulated bfloat16 is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.cpu._is_avx512_bf16_supported()
