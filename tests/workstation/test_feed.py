"""Steps of several batches, as a GPU takes them. The GPU's figures are made up: none ran these."""

import math
import time

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn

from trapline_training import feed, fit, learner
from trapline_training.checkpoints import read_checkpoint
from trapline_training.feed import Costs, Machine, choose_feed
from trapline_training.layers import move_to
from trapline_training.learner import Learner, Task
from trapline_training.loader import join
from trapline_training.plan import choose_recipe
from trapline_training.recipe import ClassifierRecipe, DetectorRecipe, Recipe
from trapline_training.timing import Meter

MB, GB = 10**6, 10**9
SERVER = Machine(cores=64, free_gpu_bytes=40 * GB, free_shared_bytes=60 * GB)
TILES = Costs(compose_s=0.05, learn_s=0.02, batch_bytes=2 * MB, gpu_bytes=500 * MB)


@pytest.mark.parametrize(
    ("machine", "settings", "expected"),
    [
        ({}, {}, (8, 32)),
        ({"cores": 12}, {}, (3, 11)),
        ({"cores": 1}, {}, (1, 0)),
        ({"free_gpu_bytes": 4 * GB}, {}, (4, 32)),
        # Docker's default.
        ({"free_shared_bytes": 64 * MB}, {}, (1, 8)),
        ({"free_shared_bytes": math.inf}, {"steps": 2000}, (4, 32)),
        ({}, {"steps": 300}, (1, 32)),
        ({}, {"workers": 7}, (2, 7)),
        ({"cores": 2}, {"batches_per_step": 6}, (6, 1)),
    ],
)
def test_the_batch_and_the_workers_suit_the_machine(machine, settings, expected):
    assert choose_feed(DetectorRecipe(**settings), SERVER._replace(**machine), TILES) == expected


@given(st.integers(1, 256), st.integers(0, 80 * GB), st.integers(0, 4 * GB), st.integers(0, 50_000))
def test_a_chosen_feed_fits_the_machine(cores, gpu, shared, steps):
    batches, workers = choose_feed(DetectorRecipe(steps=steps), Machine(cores, gpu, shared), TILES)
    assert workers < cores
    assert workers * feed.PREFETCHED * batches * TILES.batch_bytes <= shared
    if batches > 1:
        assert batches * TILES.gpu_bytes < gpu
        assert batches * TILES.compose_s < workers * TILES.learn_s
        assert steps / batches >= feed.LEAST_STEPS


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        ({"steps": 9000}, 0),
        ({"batch": 48}, 1),
        ({"learning_rate": 1e-3}, 1),
        ({"recipe": "crop-paper"}, 1),
        ({"batch": 16, "batches_per_step": 0}, 0),
    ],
)
def test_a_given_batch_or_rate_is_used_as_it_is(table, expected):
    recipe = choose_recipe(Recipe(classifier=table), "full", None, False)
    assert (recipe.classifier.batches_per_step, recipe.detector.batches_per_step) == (expected, 0)


def test_joined_boxes_stay_with_their_tiles():
    batches = [
        {"pixels": torch.tensor(tiles), "batch_idx": torch.tensor(owners)}
        for tiles, owners in (([10, 11], [1.0, 1]), ([20, 21], []), ([30, 31], [0.0]))
    ]
    whole = join(batches)
    assert whole["pixels"][whole["batch_idx"].long()].tolist() == [11, 11, 30]


def line(seen):
    """Return a network, and the task of fitting it to y = 3x. Each step's x go into `seen`."""

    def loss_of(output, batch):
        seen.append(batch["pixels"])
        return (output - 3 * batch["pixels"]).square().mean()

    torch.manual_seed(0)
    task = Task(lambda rng: {"pixels": torch.tensor(rng.normal(size=(2, 1))).float()}, loss_of)
    return nn.Linear(1, 1), task


def schedule(**settings):
    return ClassifierRecipe(steps=103, batch=2, learning_rate=0.1, weight_decay=0, **settings)


@pytest.mark.parametrize(("first", "second"), [(4, 1), (1, 8)])
def test_a_stage_sees_each_example_once_and_resumes_on_another_device(
    first, second, tmp_path, monkeypatch
):
    def interrupt(done, kind):
        if done > 0.55:
            raise KeyboardInterrupt
        return 1.0

    monkeypatch.setattr(fit, "CHECKPOINT_STEPS", 50)
    fit.fit(*line(whole := []), schedule(), 0, tmp_path / "whole.pt")
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(learner, "rate_share", interrupt)
        fit.fit(*line(early := []), schedule(batches_per_step=first), 0, tmp_path / "a.pt")
    done = read_checkpoint(tmp_path / "a.pt")["step"]
    assert 50 <= done < 50 + first
    network, task = line(late := [])
    fit.fit(network, task, schedule(batches_per_step=second), 0, tmp_path / "a.pt")
    assert (len(early[0]), len(late[0])) == (2 * first, 2 * second)
    assert torch.equal(torch.cat([torch.cat(early)[: 2 * done], *late]), torch.cat(whole))
    assert read_checkpoint(tmp_path / "a.pt")["step"] == 103
    assert network.weight.item() == pytest.approx(3, abs=0.5)


def test_the_rate_follows_the_batch_and_not_the_checkpoint():
    settings = ClassifierRecipe(learning_rate=0.01, weight_decay=0.1)
    one, four = (Learner(*line([]), settings, batches) for batches in (1, 4))
    four.restore(one.optimiser.state_dict())
    kernels = four.optimiser.param_groups[0]
    assert (kernels["peak_lr"], kernels["weight_decay"]) == pytest.approx((0.02, 0.2))


def test_trying_steps_to_choose_the_feed_changes_no_weight(tmp_path, monkeypatch):
    (plain, task), (tried, other) = line(seen := []), line(seen_too := [])
    fit.fit(plain, task, schedule(), 0, tmp_path / "plain.pt")
    monkeypatch.setattr(fit, "this_machine", lambda _: SERVER._replace(cores=3))
    fit.fit(tried, other, schedule(), 0, tmp_path / "tried.pt")
    assert len(seen_too) > len(seen)
    torch.testing.assert_close(tried.state_dict(), plain.state_dict(), rtol=0, atol=0)


def test_only_the_time_without_a_batch_counts_as_waiting(monkeypatch):
    def batches():
        for seconds in (50, 1, 1):
            now[0] += seconds
            yield {"pixels": np.zeros(10)}

    now, meter = [0], Meter(batches())
    monkeypatch.setattr(time, "perf_counter", lambda: now[0])
    for _ in meter:
        now[0] += 6
    assert meter.read() == (1.5, 0.1)


@pytest.mark.parametrize("size", [(1, 1), (2, 2), (1, 3), (4, 4), (6, 5)])
@pytest.mark.parametrize(("side", "stride"), [(5, 1), (5, 2), (3, 2), ((5, 3), 1)])
def test_the_faster_depthwise_convolution_gives_the_same_gradients(size, side, stride):
    def results(convert):
        torch.manual_seed(0)
        rims = (np.ones(2, int) * side // 2).tolist()
        layer = convert(nn.Conv2d(8, 8, side, stride, rims, groups=8))
        output = layer(maps := torch.randn(3, 8, *size, requires_grad=True))
        output.square().sum().backward()
        return output, maps.grad, layer.weight.grad

    faster = results(lambda layer: move_to(layer, torch.device("cpu")))
    torch.testing.assert_close(faster, results(lambda layer: layer), rtol=1e-4, atol=1e-4)
