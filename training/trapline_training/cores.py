"""Share work on photos among the machine's cores."""

import os
from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from joblib import Parallel, cpu_count, delayed  # type: ignore[import-untyped]
from tqdm import tqdm

from trapline.labels.photos import LabelledPhoto

Result = TypeVar("Result")

# Starting a process takes about as long as preparing so many cards, or so many pictures.
_CARDS_A_PROCESS, _PICTURES_A_PROCESS = 8, 500


def local_processes() -> int:
    """Return how many training processes share this machine, as they do under torchrun."""
    return int(os.environ.get("LOCAL_WORLD_SIZE", 1))


def own_cores() -> int:
    """Return this process's share of the cores. joblib heeds affinity and a cgroup's limit."""
    return max(1, cpu_count() // local_processes())


def for_each_photo(
    work: Callable[[LabelledPhoto], Result], photos: Sequence[LabelledPhoto], title: str
) -> Iterable[Result]:
    """Yield a function's result for each photo, in order, under a progress bar."""
    cards = sum(photo.is_card for photo in photos)
    worthwhile = cards // _CARDS_A_PROCESS + (len(photos) - cards) // _PICTURES_A_PROCESS
    processes = Parallel(max(1, min(own_cores(), worthwhile)), return_as="generator")
    results = processes(delayed(work)(photo) for photo in photos)
    return tqdm(results, title, len(photos), leave=False, unit="photo", disable=None)
