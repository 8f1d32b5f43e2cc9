"""Choose how many batches a step takes, and how many processes compose them.

A GPU takes about as long over eight batches of a small network as over one, so it takes several
at once. It takes no more than the workers can compose meanwhile, since that would gain nothing.
"""

import math
import multiprocessing
import shutil
from pathlib import Path
from typing import NamedTuple

import torch

from trapline_training.cores import local_processes, own_cores
from trapline_training.recipe import MOST_BATCHES_PER_STEP, Schedule

# Fewer, larger steps learn less from the same examples, so a stage keeps at least this many.
LEAST_STEPS = 500
# Each worker holds this many steps' batches ready, in shared memory.
PREFETCHED = 2
_MOST_WORKERS = 32
# Batches differ in cost, so only this share of the workers' pace is counted on.
_WORKER_LOAD = 0.8
# They also differ in the memory that they need: a swarm's loss takes far more than most.
_MEMORY_SHARE = 0.5
_SHARED_MEMORY = Path("/dev/shm")


class Feed(NamedTuple):
    batches: int
    workers: int


class Machine(NamedTuple):
    """What one training process has to itself."""

    cores: int
    free_gpu_bytes: float
    free_shared_bytes: float


class Costs(NamedTuple):
    """What one batch takes."""

    compose_s: float
    learn_s: float
    batch_bytes: int
    gpu_bytes: int = 0


def this_machine(device: torch.device) -> Machine | None:
    """Describe a machine that trains on a GPU. Return None on a CPU, which needs no feeding."""
    if device.type != "cuda":
        return None
    shared = shutil.disk_usage(_SHARED_MEMORY).free if _SHARED_MEMORY.is_dir() else math.inf
    # torch keeps the memory that it has used, so the driver does not count that as free.
    free = torch.cuda.mem_get_info(device)[0] + torch.cuda.memory_reserved(device)
    return Machine(own_cores(), free, shared / local_processes())


def given_feed(schedule: Schedule) -> Feed:
    """Return the recipe's own values, and else one batch a step and no workers."""
    return Feed(schedule.batches_per_step or 1, (schedule.workers or 0) * _can_fork())


def choose_feed(schedule: Schedule, machine: Machine, costs: Costs) -> Feed:
    """Return the most batches a step that fit and that are composed in time. Given values win."""

    def feed(batches: int) -> Feed:
        if schedule.workers is not None or not _can_fork():
            return Feed(batches, given_feed(schedule).workers)
        worker_bytes = PREFETCHED * batches * costs.batch_bytes
        fitting = _MEMORY_SHARE * machine.free_shared_bytes / worker_bytes
        return Feed(batches, int(min(_MOST_WORKERS, machine.cores - 1, fitting)))

    if schedule.batches_per_step:
        return feed(schedule.batches_per_step)
    most = min(MOST_BATCHES_PER_STEP, schedule.steps // LEAST_STEPS)
    for one in map(feed, range(most, 1, -1)):
        fits = one.batches * costs.gpu_bytes <= _MEMORY_SHARE * machine.free_gpu_bytes
        if fits and one.batches * costs.compose_s <= _WORKER_LOAD * one.workers * costs.learn_s:
            return one
    return feed(1)


def _can_fork() -> bool:
    # Forked workers share the cards in memory, where spawned ones would each need a copy.
    return "fork" in multiprocessing.get_all_start_methods()
