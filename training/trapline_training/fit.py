"""The optimisation loop that both networks share."""

import logging
import math
import time
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn
from tqdm import tqdm

from trapline.errors import TraplineError
from trapline_training import ranks
from trapline_training.checkpoints import read_checkpoint, write_checkpoint
from trapline_training.layers import autocast, avoid_slow_bfloat16
from trapline_training.loader import Batch, MakeBatch, load_batches
from trapline_training.recipe import Schedule

log = logging.getLogger(__name__)

Weights = dict[str, Tensor]
CHECKPOINT_STEPS = 250
VALIDATIONS = 10
_AVERAGE_STEPS = 10


@dataclass(frozen=True)
class Task:
    make_batch: MakeBatch
    loss_of: Callable[[Any, Batch], Tensor]
    # Parameters that learn at a multiple of the schedule's rate.
    paces: Mapping[Tensor, float] = field(default_factory=dict)
    # The loss on photos that are held back, for a schedule that keeps the best weights.
    validate: Callable[[], float] | None = None


def fit(network: nn.Module, task: Task, schedule: Schedule, seed: int, checkpoint: Path) -> None:
    """Train from the checkpoint, if there is one, and leave the kept weights in the network."""
    device = ranks.device()
    avoid_slow_bfloat16(network)
    network.to(device, memory_format=torch.channels_last).train()  # type: ignore[call-overload]
    optimiser = _optimiser(network, schedule, task.paces)
    kept = _Kept(network, schedule, task)
    start = 0
    if saved := ranks.on_first(lambda: read_checkpoint(checkpoint)):
        start = saved["step"]
        log.info("%s is at step %d of %d", checkpoint, start, schedule.steps)
        kept.restore(saved)
        if start < schedule.steps:
            network.load_state_dict(saved["latest"])
            optimiser.load_state_dict(saved["optimiser"])

    together = network
    if ranks.count() > 1:
        # Some of a stock YOLO's parameters take no part in a batch without insects.
        together = DistributedDataParallel(network, find_unused_parameters=True)
    progress = tqdm(
        load_batches(task.make_batch, schedule, seed, start),
        desc=checkpoint.stem,
        initial=start,
        total=schedule.steps,
        disable=True if ranks.rank() or start >= schedule.steps else None,
    )
    losses: list[Tensor] = []
    began = time.monotonic()
    for step, batch in enumerate(progress, start + 1):
        # For dropout.
        torch.manual_seed(hash((seed, step, ranks.rank())))
        for group in optimiser.param_groups:
            group["lr"] = group["peak_lr"] * _pace(step / schedule.steps, schedule.schedule)
        batch = {name: tensor.to(device, non_blocking=True) for name, tensor in batch.items()}
        with autocast(device):
            output = together(batch["pixels"])
        loss = task.loss_of(output, batch)
        # Reading it now would make the loop wait for the GPU.
        losses.append(loss.detach())
        optimiser.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(network.parameters(), schedule.gradient_clip, foreach=True)
        optimiser.step()
        kept.update(step)
        if step % CHECKPOINT_STEPS == 0 or step == schedule.steps:
            if not math.isfinite(mean := torch.stack(losses).mean().item()):
                raise TraplineError(f"{checkpoint.stem} diverged; lower its learning_rate")
            left = (time.monotonic() - began) / (step - start) * (schedule.steps - step)
            more = f"; about {in_words(left)} more for this stage" if left else ""
            log.info("%s step %d: loss %.3f%s", checkpoint.stem, step, mean, more)
            losses.clear()
            if not ranks.rank():
                _save(checkpoint, step, schedule, network, optimiser, kept)
    network.load_state_dict(kept.weights)


class _Kept:
    """The weights that the stage ends with."""

    def __init__(self, network: nn.Module, schedule: Schedule, task: Task) -> None:
        self._network, self._schedule, self._validate = network, schedule, task.validate
        # The average reaches back over about a tenth of the run.
        decay = max(0.0, 1 - 10 * _AVERAGE_STEPS / schedule.steps) * (schedule.keep == "average")
        self._copy = AveragedModel(network, None, None, get_ema_multi_avg_fn(decay), True)
        self.best_loss = math.inf

    @property
    def weights(self) -> Weights:
        return self._copy.module.state_dict()

    def restore(self, saved: dict[str, Any]) -> None:
        self._copy.module.load_state_dict(saved["weights"])
        self._copy.n_averaged.fill_(1)
        self.best_loss = saved.get("best_loss", math.inf)

    def update(self, step: int) -> None:
        steps = self._schedule.steps
        if self._schedule.keep != "best":
            if step % _AVERAGE_STEPS == 0 or step == steps:
                self._copy.update_parameters(self._network)
        elif step * VALIDATIONS % steps < VALIDATIONS:
            assert self._validate
            if (loss := self._validate()) < self.best_loss:
                self.best_loss = loss
                self._copy.update_parameters(self._network)
            self._network.train()


def _save(
    path: Path,
    step: int,
    schedule: Schedule,
    network: nn.Module,
    optimiser: torch.optim.Optimizer,
    kept: _Kept,
) -> None:
    state = {
        "step": step,
        "of": schedule.steps,
        "weights": kept.weights,
        "best_loss": kept.best_loss,
        "architecture": getattr(network, "architecture", None),
    }
    if step < schedule.steps:
        state |= {"latest": network.state_dict(), "optimiser": optimiser.state_dict()}
    write_checkpoint(path, state)


def in_words(seconds: float) -> str:
    """Word a time as roughly as it can be foreseen."""
    if seconds < 100:
        return f"{max(10, round(seconds, -1)):.0f} seconds"
    return f"{seconds / 60:.0f} minutes" if seconds < 6000 else f"{seconds / 3600:.1f} hours"


def _optimiser(
    network: nn.Module, schedule: Schedule, paces: Mapping[Tensor, float]
) -> torch.optim.Optimizer:
    kinds = defaultdict(list)
    for tensor in network.parameters():
        if tensor.requires_grad:
            kinds[paces.get(tensor, 1), tensor.ndim > 1].append(tensor)
    groups = [
        {
            "params": tensors,
            "peak_lr": schedule.learning_rate * pace,
            "weight_decay": schedule.weight_decay if is_kernel else 0.0,
        }
        for (pace, is_kernel), tensors in kinds.items()
    ]
    kind = torch.optim.Adam if schedule.optimiser == "adam" else torch.optim.AdamW
    if schedule.optimiser == "muon":
        # Loading ultralytics takes a while, and only this needs it.
        from trapline_training.detector.muon import Muon

        kind = Muon
    return kind(groups, fused=True)


def _pace(done: float, schedule: str) -> float:
    """The share of the learning rate, when a share of the steps is done."""
    if schedule == "constant":
        return 1.0
    if schedule == "restarts":
        # Three cosines, each twice as long as the one before.
        return 0.5 * (1 + math.cos(math.pi * (2 ** (math.log2(1 + 6.999 * done) % 1) - 1)))
    return min(1.0, done / 0.03) * (0.02 + 0.49 * (1 + math.cos(math.pi * done)))
