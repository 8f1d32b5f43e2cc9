"""Train in several processes, as `torchrun` starts them. Only the first touches the run."""

import logging
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any, TypeVar

import torch
from torch import distributed

Result = TypeVar("Result")


@contextmanager
def joined() -> Iterator[None]:
    if int(os.environ.get("WORLD_SIZE", 1)) == 1:
        yield
        return
    if torch.cuda.is_available():
        torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
    # The others wait while the first searches a large set for unlabelled insects.
    backend = "nccl" if torch.cuda.is_available() else "gloo"
    distributed.init_process_group(backend, timeout=timedelta(hours=6))
    if rank():
        logging.getLogger("trapline_training").setLevel(logging.ERROR)
    try:
        yield
    finally:
        distributed.destroy_process_group()


def rank() -> int:
    return distributed.get_rank() if distributed.is_initialized() else 0


def count() -> int:
    return distributed.get_world_size() if distributed.is_initialized() else 1


def device() -> torch.device:
    if torch.cuda.is_available():
        return torch.device("cuda", torch.cuda.current_device())
    return torch.device("cpu")


def on_first(work: Callable[[], Result]) -> Result:
    """Do something in the first process, and give every process its result."""
    results: list[Any] = [None if rank() else work()]
    if count() > 1:
        distributed.broadcast_object_list(results)
    return results[0]
