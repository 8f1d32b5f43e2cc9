import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from trapline.ledger.recognise import Pattern
from trapline.vision.boxes import centres
from trapline.vision.pose import move, move_boxes, shift

SIZE = (860, 580)
SEEDS = st.integers(0, 10_000)


def boxes(number, rng):
    middles = rng.uniform(0, SIZE, (number, 2))
    halves = rng.uniform(2.5, 5 if number > 200 else 12, (number, 1))
    return np.hstack([middles - halves, middles + halves])


def find(known, seen):
    pattern = Pattern(seen, SIZE, np.prod(SIZE))
    return pattern.find(known, np.ones(len(known), bool), np.eye(3))


@settings(max_examples=25)
@given(SEEDS, st.sampled_from([15, 60, 1500]), st.floats(0, 2 * np.pi), st.floats(0.8, 1.2))
def test_a_card_is_found_at_any_angle_among_arrivals_and_losses(seed, number, angle, zoom):
    rng = np.random.default_rng(seed)
    known, turn, middle = boxes(number, rng), zoom * np.exp(1j * angle), complex(*SIZE) / 2
    pose = shift((middle - turn * middle).real, (middle - turn * middle).imag, turn)
    kept = move_boxes(known[: round(0.8 * number)], pose)
    kept += np.tile(rng.normal(0, 0.4, (len(kept), 2)), 2)
    found = find(known, np.concatenate([kept, boxes(number // 4, rng)]))
    errors = np.linalg.norm(move(centres(known), found) - move(centres(known), pose), axis=1)
    assert np.median(errors) < 4


@given(SEEDS, st.sampled_from([3, 5, 15, 60, 400]), st.sampled_from([8, 15, 60, 400]))
def test_an_unrelated_card_is_not(seed, known, seen):
    rng = np.random.default_rng(seed)
    assert find(boxes(known, rng), boxes(seen, rng)) is None
