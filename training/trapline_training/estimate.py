"""Say how long a run will take, from a few steps on this machine."""

import copy
import logging
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import nn

from trapline.arrays import Pixels
from trapline_training import ranks
from trapline_training.checkpoints import read_checkpoint
from trapline_training.classifier.crops import CropMaker
from trapline_training.classifier.network import Classifier
from trapline_training.classifier.train import CLASSIFIER, tuned_head
from trapline_training.data.labels import Vocabulary
from trapline_training.data.library import Library
from trapline_training.detector.network import Detector
from trapline_training.detector.tiles import TileMaker
from trapline_training.detector.train import DETECTOR, FIRST_STAGE
from trapline_training.feed import Costs, choose_feed, given_feed, this_machine
from trapline_training.layers import autocast, move_to
from trapline_training.recipe import Recipe, Schedule
from trapline_training.timing import in_words

log = logging.getLogger(__name__)

# The first step also sets the kernels up, so the best of a few is taken.
_TIMED_STEPS = 3
# The loss and the optimiser add about a fifth to the two passes that are timed.
_OVERHEAD = 1.2


def announce(seconds: dict[str, float]) -> None:
    """Log the whole time, and each network's part of it."""
    parts = " and ".join(f"{in_words(one)} for the {name}" for name, one in seconds.items() if one)
    if parts:
        log.info("training will take about %s: %s", in_words(sum(seconds.values())), parts)


def sample_tiles(library: Library, recipe: Recipe, number: int) -> Pixels:
    make_tile = TileMaker(library, recipe.detector.tile_px, extremes=True)
    rng = np.random.default_rng(recipe.seed)
    return np.stack([make_tile(rng).pixels for _ in range(number)])


def detector_seconds(
    network: Detector, library: Library, recipe: Recipe, folder: Path, finish_only: bool
) -> float:
    settings = recipe.detector
    stages = {DETECTOR: settings.finish_steps} | (
        {} if finish_only else {FIRST_STAGE: settings.steps}
    )
    compose = partial(sample_tiles, library, recipe, settings.batch)
    return _seconds_left(network, compose, settings, folder, stages)


def classifier_seconds(
    network: Classifier, scenery: Library | None, recipe: Recipe, folder: Path
) -> float:
    settings, rng = recipe.classifier, np.random.default_rng(recipe.seed)

    def compose() -> Pixels:
        if scenery is None:
            # A view of a ready-made crop costs next to nothing.
            return np.zeros((settings.batch, settings.side_px, settings.side_px, 3), np.uint8)
        make_crop = CropMaker(scenery, settings, Vocabulary(recipe).labels)
        return np.stack([make_crop(rng)[0] for _ in range(settings.batch)])

    stages = {CLASSIFIER: settings.steps, tuned_head(settings): settings.head_steps}
    return _seconds_left(network, compose, settings, folder, stages)


def _seconds_left(
    network: nn.Module,
    compose: Callable[[], Pixels],
    schedule: Schedule,
    folder: Path,
    stages: dict[str, int],
) -> float:
    """Return the time of the steps that are left. `stages` has each checkpoint's last step."""
    left = {
        name: steps - (read_checkpoint(folder / name) or {"step": 0})["step"]
        for name, steps in stages.items()
    }
    if max(left.values()) <= 0:
        return 0
    costs = _rough_costs(network, compose)
    return sum(
        left[name] * _step_seconds(schedule.model_copy(update={"steps": steps}), costs)
        for name, steps in stages.items()
    )


def _step_seconds(schedule: Schedule, costs: Costs) -> float:
    learn_s, feed = costs.learn_s, given_feed(schedule)
    if machine := this_machine(ranks.device()):
        feed = choose_feed(schedule, machine, costs)
        learn_s /= feed.batches
    if feed.workers:
        return max(learn_s, costs.compose_s / feed.workers)
    return learn_s + costs.compose_s


def _rough_costs(network: nn.Module, compose: Callable[[], Pixels]) -> Costs:
    """Time a batch and a copy of the network. The loss is not at hand before its stage."""
    device = ranks.device()
    network = move_to(copy.deepcopy(network), device).train()
    start = time.perf_counter()
    pixels = torch.from_numpy(compose()).to(device)
    composing, passes = time.perf_counter() - start, []
    for _ in range(_TIMED_STEPS):
        start = time.perf_counter()
        with autocast(device):
            output = network(pixels)
        (loss := (output["scores"] if isinstance(output, dict) else output).mean()).backward()
        # Reading the loss waits for a GPU.
        loss.item()
        passes.append(time.perf_counter() - start)
    return Costs(composing, _OVERHEAD * min(passes), pixels.nbytes)
