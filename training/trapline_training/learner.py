"""One step of the optimiser, and its learning rate."""

import math
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor, nn

from trapline_training import ranks
from trapline_training.layers import autocast
from trapline_training.loader import Batch, MakeBatch
from trapline_training.recipe import Schedule


@dataclass(frozen=True)
class Task:
    make_batch: MakeBatch
    # A step may join several batches, so the loss must take their size from the tensors.
    loss_of: Callable[[Any, Batch], Tensor]
    # Parameters that learn at a multiple of the schedule's rate.
    paces: Mapping[Tensor, float] = field(default_factory=dict)
    # The loss on photos that are held back, for a schedule that keeps the best weights.
    validate: Callable[[], float] | None = None


class Learner:
    def __init__(self, network: nn.Module, task: Task, schedule: Schedule, batches: int) -> None:
        """Each step will take so many of the schedule's batches."""
        self._network, self._loss_of, self._schedule = network, task.loss_of, schedule
        self._device = ranks.device()
        self.optimiser = _optimiser(network, schedule, task.paces, batches)

    def restore(self, saved: dict[str, Any]) -> None:
        """Take up a saved optimiser, but not its rates, which may have suited another device."""
        rates = self.optimiser.state_dict()["param_groups"]
        self.optimiser.load_state_dict({**saved, "param_groups": rates})

    def learn(self, batch: Batch, done: float) -> Tensor:
        """Take the step that ends a share of the stage, and return its loss."""
        for group in self.optimiser.param_groups:
            group["lr"] = group["peak_lr"] * rate_share(done, self._schedule.schedule)
        batch = {name: one.to(self._device, non_blocking=True) for name, one in batch.items()}
        with autocast(self._device):
            output = self._network(batch["pixels"])
        loss = self._loss_of(output, batch)
        loss.backward()
        clip = self._schedule.gradient_clip
        nn.utils.clip_grad_norm_(self._network.parameters(), clip, foreach=True)
        self.optimiser.step()
        self.optimiser.zero_grad()
        # It stays on the device, since reading it would make the loop wait for a GPU.
        return loss.detach()


def _optimiser(
    network: nn.Module, schedule: Schedule, paces: Mapping[Tensor, float], batches: int
) -> torch.optim.Optimizer:
    # These optimisers divide by the gradient's size, and its noise falls with the batch's root.
    gain = math.sqrt(batches)
    # A decoupled decay is multiplied by the rate. This keeps its total over the stage.
    decay = schedule.weight_decay * (1 if schedule.optimiser == "adam" else gain)
    kinds = defaultdict(list)
    for tensor in network.parameters():
        if tensor.requires_grad:
            kinds[paces.get(tensor, 1), tensor.ndim > 1].append(tensor)
    groups = [
        {
            "params": tensors,
            "peak_lr": schedule.learning_rate * pace * gain,
            "weight_decay": decay if is_kernel else 0.0,
        }
        for (pace, is_kernel), tensors in kinds.items()
    ]
    kind = torch.optim.Adam if schedule.optimiser == "adam" else torch.optim.AdamW
    if schedule.optimiser == "muon":
        # Loading ultralytics takes a while, and only this needs it.
        from trapline_training.detector.muon import Muon

        kind = Muon
    return kind(groups, fused=True)


def rate_share(done: float, schedule: str) -> float:
    """Return the share of the learning rate to use, when a share of the steps is done."""
    if schedule == "constant":
        return 1.0
    if schedule == "restarts":
        # Three cosines, each twice as long as the one before.
        return 0.5 * (1 + math.cos(math.pi * (2 ** (math.log2(1 + 6.999 * done) % 1) - 1)))
    return min(1.0, done / 0.03) * (0.02 + 0.49 * (1 + math.cos(math.pi * done)))
