"""Measure what a batch costs before a stage, and how fast the stage then goes."""

import copy
import statistics
import time
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import torch
from torch import nn

from trapline_training import ranks
from trapline_training.feed import Costs
from trapline_training.learner import Learner, Task
from trapline_training.loader import Batch, Batches
from trapline_training.recipe import Schedule

_TRIAL_STEPS = 12


def try_steps(network: nn.Module, task: Task, schedule: Schedule, batches: Batches) -> Costs:
    """Time a few whole steps of one batch each, and then put the network's weights back."""
    on_gpu, weights = ranks.device().type == "cuda", copy.deepcopy(network.state_dict())
    start = time.perf_counter()
    trial = [batches[number] for number in range(_TRIAL_STEPS)]
    compose_s = (time.perf_counter() - start) / len(trial)
    learner = Learner(network, task, schedule, batches=1)
    times: list[float] = []
    for batch in trial:
        # The first steps also try out kernels, which takes time and memory.
        if on_gpu and len(times) == 2:
            torch.cuda.reset_peak_memory_stats()
        start = time.perf_counter()
        # Reading the loss waits for a GPU.
        learner.learn(batch, done=0).item()
        times.append(time.perf_counter() - start)
    network.load_state_dict(weights)
    batch_bytes = sum(tensor.nbytes for tensor in trial[0].values())
    gpu_bytes = torch.cuda.max_memory_allocated() if on_gpu else 0
    return Costs(compose_s, statistics.median(times), batch_bytes, gpu_bytes)


class Throughput(NamedTuple):
    examples_per_s: float
    # The share of the time in which the loop had no batch. A GPU may have had work left even then.
    waiting: float

    def __str__(self) -> str:
        return f"{self.examples_per_s:,.0f} examples a second, {self.waiting:.0%} waiting for data"


class Meter:
    """Times a loop over batches from when the first arrives, which is once the workers are up."""

    def __init__(self, batches: Iterable[Batch]) -> None:
        self._batches, self._examples = batches, 0
        self._start_s = self._waited_s = 0.0

    def __iter__(self) -> Iterator[Batch]:
        asked_s = 0.0
        for batch in self._batches:
            if self._examples:
                self._waited_s += time.perf_counter() - asked_s
            else:
                self._start_s = time.perf_counter()
            self._examples += len(batch["pixels"])
            yield batch
            asked_s = time.perf_counter()

    def read(self) -> Throughput:
        passed_s = time.perf_counter() - self._start_s
        return Throughput(self._examples / passed_s, self._waited_s / passed_s)


def in_words(seconds: float) -> str:
    """Word a time as roughly as it can be foreseen."""
    if seconds < 100:
        return f"{max(10, round(seconds, -1)):.0f} seconds"
    return f"{seconds / 60:.0f} minutes" if seconds < 6000 else f"{seconds / 3600:.1f} hours"
