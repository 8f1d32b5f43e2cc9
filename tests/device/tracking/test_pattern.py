import numpy as np
import pytest

from trapline.simulator.scenery import swung
from trapline.tracking.pattern import Pattern
from trapline.vision.boxes import centres
from trapline.vision.pose import move, move_boxes, shift

SIZE = (860, 580)


def boxes(number, rng):
    middles = rng.uniform(0, SIZE, (number, 2))
    halves = rng.uniform(2.5, 5 if number > 200 else 12, (number, 1))
    return np.hstack([middles - halves, middles + halves])


def find(known, seen):
    pattern = Pattern(seen, SIZE, np.prod(SIZE))
    return pattern.find(known, np.eye(3))


def is_found_when_turned(number, rng):
    known, middle = boxes(number, rng), complex(*SIZE) / 2
    turn = rng.uniform(0.8, 1.2) * np.exp(2j * np.pi * rng.random())
    pose = shift((middle - turn * middle).real, (middle - turn * middle).imag, turn)
    pose = pose @ swung(SIZE, rng.uniform(-30, 30))
    kept = move_boxes(known[: round(0.8 * number)], pose)
    kept += np.tile(rng.normal(0, 0.4, (len(kept), 2)), 2)
    found = find(known, np.concatenate([kept, boxes(number // 4, rng)]))
    if found is None:
        return False
    errors = np.linalg.norm(move(centres(known), found) - move(centres(known), pose), axis=1)
    return np.median(errors) < 4


# Recognition is statistical: a turn may take most of a few insects out of view.
@pytest.mark.parametrize(("number", "trials", "needed"), [(15, 60, 56), (60, 20, 20), (1500, 5, 5)])
def test_a_card_is_found_at_any_angle_and_twist_among_arrivals_and_losses(number, trials, needed):
    rng = np.random.default_rng(number)
    assert sum(is_found_when_turned(number, rng) for _ in range(trials)) >= needed


@pytest.mark.parametrize("known", [3, 5, 15, 60, 400])
def test_an_unrelated_card_is_not(known):
    rng = np.random.default_rng(known)
    assert all(find(boxes(known, rng), boxes(seen, rng)) is None for seen in [8, 15, 60, 400] * 3)
