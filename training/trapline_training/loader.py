"""Compose a stage's batches, in other processes where that helps."""

import multiprocessing
from collections.abc import Callable

import cv2
import numpy as np
from torch import Tensor
from torch.utils.data import DataLoader, Dataset

from trapline_training import ranks
from trapline_training.cores import own_cores
from trapline_training.recipe import Schedule

Batch = dict[str, Tensor]
MakeBatch = Callable[[np.random.Generator], Batch]


class _Batches(Dataset[Batch]):
    """Each step's batch comes from its own seed, so a resumed run sees the same ones."""

    def __init__(self, make_batch: MakeBatch, seed: int) -> None:
        self._make, self._seed, self._rank = make_batch, seed, ranks.rank()

    def __getitem__(self, step: int) -> Batch:
        return self._make(np.random.default_rng([self._seed, step, self._rank]))


def batch_workers(schedule: Schedule) -> int:
    """Return how many processes compose batches beside the one that trains."""
    # Forked workers share the cards in memory, where spawned ones would each need a copy.
    if "fork" not in multiprocessing.get_all_start_methods():
        return 0
    usual = min(32, own_cores() - 1) if ranks.device().type == "cuda" else 0
    return usual if schedule.workers is None else schedule.workers


def load_batches(
    make_batch: MakeBatch, schedule: Schedule, seed: int, start: int
) -> DataLoader[Batch]:
    """Yield the batches of the steps from `start` on."""
    workers = batch_workers(schedule)
    if workers:
        # The workers are the parallelism, and OpenCV's threads do not survive a fork.
        cv2.setNumThreads(0)
    return DataLoader(
        _Batches(make_batch, seed),
        batch_size=None,
        sampler=range(start, schedule.steps),
        num_workers=workers,
        multiprocessing_context="fork" if workers else None,
        pin_memory=ranks.device().type == "cuda",
    )
