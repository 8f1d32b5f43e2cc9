"""The slim detector, and the cards that it learns from."""

import numpy as np
import pytest
import torch

from trapline_training.data.augment import add_frame, recolour_card
from trapline_training.detector.muon import Muon
from trapline_training.detector.network import new_detector
from trapline_training.recipe import DetectorRecipe, Recipe, layered

YELLOW, BLUE = (10, 215, 240), (200, 120, 30)


def card_with_a_fly(colour=YELLOW):
    card = np.full((96, 96, 3), colour, np.uint8)
    card[40:56, 40:56] = 20
    return card


def test_a_bare_card_looks_the_same_in_any_colour():
    stem = new_detector(DetectorRecipe()).eval().yolo.stem
    bare = [np.full((96, 96, 3), colour, np.uint8) for colour in (YELLOW, BLUE)]
    yellow, blue, fly = stem(torch.from_numpy(np.stack([*bare, card_with_a_fly()])))
    torch.testing.assert_close(yellow, blue, atol=1e-3, rtol=0)
    assert (fly - yellow).abs().max() > 1


def test_the_slim_schedule_overrules_nothing_that_was_given():
    given = Recipe.model_validate({"detector": {"batch": 4}}).model_dump(exclude_unset=True)
    assert layered({"detector": {"steps": 7}}, given).detector.steps == 7
    assert layered(given).detector.steps > DetectorRecipe(model="mobilenetv3").steps


def test_muon_moves_a_kernel_as_far_in_weak_directions_as_in_strong_ones():
    kernel, bias = (torch.nn.Parameter(torch.zeros(shape)) for shape in ((16, 16, 1, 1), 16))
    kernel.grad, bias.grad = torch.diag(torch.logspace(-1, 0, 16)).view_as(kernel), torch.ones(16)
    Muon([kernel, bias], lr=0.1).step()
    steps = -kernel.detach().view(16, 16).diagonal()
    assert 0 < steps.max() < 2 * steps.min()
    torch.testing.assert_close(bias.detach(), torch.full((16,), -0.1))


@pytest.mark.parametrize("seed", range(20))
def test_another_card_or_a_frame_leaves_the_insect_in_view(seed):
    rng, card = np.random.default_rng(seed), card_with_a_fly()
    recoloured = recolour_card(card, rng).astype(int)
    assert np.abs(recoloured[0, 0] - YELLOW).max() > 3
    assert recoloured[48, 48].max() < 50 < recoloured[0, 0].max()
    hidden = add_frame(card, np.array([40, 40, 56, 56]), rng)
    assert hidden[48, 48] == 0
    assert card[hidden == 1].max() < 70
