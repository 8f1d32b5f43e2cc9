"""The optimisation loop that both networks share.

Steps are counted in the recipe's batches, also where a GPU takes several at once. So a checkpoint
means the same on every device.
"""

import logging
import math
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel
from tqdm import tqdm

from trapline.errors import TraplineError
from trapline_training import ranks
from trapline_training.checkpoints import read_checkpoint, write_checkpoint
from trapline_training.feed import Feed, choose_feed, given_feed, this_machine
from trapline_training.kept import KeptWeights
from trapline_training.layers import move_to
from trapline_training.learner import Learner, Task
from trapline_training.loader import Batch, Batches, load_batches
from trapline_training.recipe import Schedule
from trapline_training.timing import Meter, Throughput, in_words, try_steps

__all__ = ["Batch", "Task", "fit"]

log = logging.getLogger(__name__)

CHECKPOINT_STEPS = 250


def fit(network: nn.Module, task: Task, schedule: Schedule, seed: int, checkpoint: Path) -> None:
    """Train from the checkpoint, if there is one, and leave the kept weights in the network."""
    move_to(network, ranks.device()).train()
    kept = KeptWeights(network, schedule, task.validate)
    if saved := ranks.on_first(lambda: read_checkpoint(checkpoint)):
        log.info("%s is at step %d of %d", checkpoint, saved["step"], schedule.steps)
        kept.restore(saved)
    if not saved or saved["step"] < schedule.steps:
        _train(network, task, schedule, seed, checkpoint, kept, saved)
    network.load_state_dict(kept.weights)


def _train(
    network: nn.Module,
    task: Task,
    schedule: Schedule,
    seed: int,
    checkpoint: Path,
    kept: KeptWeights,
    saved: dict[str, Any] | None,
) -> None:
    """Take the steps that are left, and write a checkpoint now and then."""
    batches, step, name = Batches(task.make_batch, seed), 0, checkpoint.stem
    feed = ranks.on_first(lambda: _feed(network, task, schedule, batches))
    if feed != (1, 0):
        text = "%s takes %d examples at once; processes that compose them: %d"
        log.info(text, name, feed.batches * schedule.batch, feed.workers or 1)
    together = network
    if ranks.count() > 1:
        # Some of a stock YOLO's parameters take no part in a batch without insects.
        together = DistributedDataParallel(network, find_unused_parameters=True)
    learner = Learner(together, task, schedule, feed.batches)
    if saved:
        step = saved["step"]
        network.load_state_dict(saved["latest"])
        learner.restore(saved["optimiser"])

    meter = Meter(load_batches(batches, range(step, schedule.steps), feed))
    losses: list[Tensor] = []
    hidden = True if ranks.rank() else None
    with tqdm(desc=name, initial=step, total=schedule.steps, disable=hidden) as progress:
        for batch in meter:
            before, step = step, min(step + feed.batches, schedule.steps)
            # For dropout.
            torch.manual_seed(hash((seed, step, ranks.rank())))
            losses.append(learner.learn(batch, step / schedule.steps))
            kept.update(before, step)
            progress.update(step - before)
            if step // CHECKPOINT_STEPS > before // CHECKPOINT_STEPS or step == schedule.steps:
                _report(name, step, schedule, torch.stack(losses).mean().item(), meter.read())
                losses.clear()
                if not ranks.rank():
                    _save(checkpoint, step, schedule, network, learner, kept)


def _feed(network: nn.Module, task: Task, schedule: Schedule, batches: Batches) -> Feed:
    if machine := this_machine(ranks.device()):
        return choose_feed(schedule, machine, try_steps(network, task, schedule, batches))
    return given_feed(schedule)


def _report(name: str, step: int, schedule: Schedule, loss: float, pace: Throughput) -> None:
    """Log how the stage is going, or end it if its loss is no longer a number."""
    if not math.isfinite(loss):
        raise TraplineError(f"{name} diverged; lower its learning_rate")
    left_s = (schedule.steps - step) * schedule.batch / pace.examples_per_s
    more = f"; about {in_words(left_s)} more for this stage" if left_s else ""
    log.info("%s step %d: loss %.3f; %s%s", name, step, loss, pace, more)


def _save(
    path: Path,
    step: int,
    schedule: Schedule,
    network: nn.Module,
    learner: Learner,
    kept: KeptWeights,
) -> None:
    state = {
        "step": step,
        "of": schedule.steps,
        "weights": kept.weights,
        "best_loss": kept.best_loss,
        "architecture": getattr(network, "architecture", None),
    }
    if step < schedule.steps:
        state |= {"latest": network.state_dict(), "optimiser": learner.optimiser.state_dict()}
    write_checkpoint(path, state)
