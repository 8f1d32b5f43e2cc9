"""Compose a stage's batches, in other processes where that helps."""

from collections.abc import Callable

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.utils.data import DataLoader, Dataset

from trapline_training import ranks
from trapline_training.feed import PREFETCHED, Feed

# Each tensor has a row for each example or for each box. `batch_idx` gives each box's example.
Batch = dict[str, Tensor]
MakeBatch = Callable[[np.random.Generator], Batch]


class Batches(Dataset[Batch]):
    """Each batch comes from its own seed, so a run sees the same ones however it is fed."""

    def __init__(self, make_batch: MakeBatch, seed: int) -> None:
        self._make, self._seed, self._rank = make_batch, seed, ranks.rank()

    def __getitem__(self, number: int) -> Batch:
        return self._make(np.random.default_rng([self._seed, number, self._rank]))


def load_batches(batches: Batches, numbers: range, feed: Feed) -> DataLoader[Batch]:
    """Yield the batches with these numbers, those of one step joined."""
    if feed.workers:
        # The workers are the parallelism, and OpenCV's threads do not survive a fork.
        cv2.setNumThreads(0)
    return DataLoader(
        batches,
        batch_size=feed.batches,
        sampler=numbers,
        collate_fn=join,
        num_workers=feed.workers,
        prefetch_factor=PREFETCHED if feed.workers else None,
        multiprocessing_context="fork" if feed.workers else None,
        pin_memory=ranks.device().type == "cuda",
    )


def join(batches: list[Batch]) -> Batch:
    """Make one batch of several of the same size."""
    columns = {name: [batch[name] for batch in batches] for name in batches[0]}
    if owners := columns.get("batch_idx"):
        size = len(batches[0]["pixels"])
        columns["batch_idx"] = [own + number * size for number, own in enumerate(owners)]
    return {name: torch.cat(tensors) for name, tensors in columns.items()}
