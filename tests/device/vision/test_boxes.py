from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from trapline.vision import pairs
from trapline.vision.boxes import (
    PART_INSIDE,
    PART_MIN_IOU,
    SAME_IOU,
    areas,
    intersection,
    iou,
    match,
    merge_duplicates,
)
from trapline.vision.crop import crop
from trapline.vision.turn import EXIF_TURNS, standard_turn

seeds = st.integers(0, 2**32 - 1)


def random_boxes(rng, number):
    corners = rng.uniform(0, 200, (number, 2))
    return np.hstack([corners, corners + rng.uniform(4, 60, (number, 2))]).astype(np.float32)


def test_iou_of_known_boxes():
    others = np.array([[0, 0, 2, 2], [1, 0, 3, 2], [5, 5, 6, 6]])
    assert iou(others[0], others) == pytest.approx([1, 1 / 3, 0])


@given(seeds, st.integers(0, 80))
def test_merging_loses_no_insect_and_ignores_order(seed, number):
    rng = np.random.default_rng(seed)
    boxes, scores = random_boxes(rng, number), rng.uniform(0.1, 1, number)
    merged, best = merge_duplicates(boxes, scores)
    assert (intersection(boxes[:, None], merged[None]) > 0).any(axis=1).all()
    winners = boxes[np.isin(scores.astype(np.float32), best)]
    assert np.triu(iou(winners[:, None], winners[None]), 1).max(initial=0) <= SAME_IOU
    order = rng.permutation(number)
    assert merge_duplicates(boxes[order], scores[order])[0] == pytest.approx(merged, abs=1e-3)


@given(seeds, st.integers(0, 80), st.sampled_from([5, 50_000]))
def test_merging_keeps_the_boxes_that_comparing_every_pair_would(seed, number, pairs_at_once):
    rng = np.random.default_rng(seed)
    boxes, scores = random_boxes(rng, number), rng.uniform(0.1, 1, number).astype(np.float32)
    overlap, sizes, kept = iou(boxes[:, None], boxes), areas(boxes), []
    inside = intersection(boxes[:, None], boxes) > PART_INSIDE * np.minimum(sizes[:, None], sizes)
    for row in np.argsort(-scores):
        if not ((overlap > SAME_IOU) | inside & (overlap > PART_MIN_IOU))[row, kept].any():
            kept.append(row)
    with patch.object(pairs, "_PAIRS_AT_ONCE", pairs_at_once):
        assert merge_duplicates(boxes, scores)[1].tolist() == scores[kept].tolist()


def test_a_part_merges_but_a_gnat_on_a_moth_does_not():
    boxes = np.array([[0, 0, 100, 100], [0, 0, 60, 60], [70, 70, 85, 85]], np.float32)
    merged, _ = merge_duplicates(boxes, np.array([0.9, 0.8, 0.7]))
    assert merged == pytest.approx(boxes[[0, 2]])


def test_match_is_one_to_one_and_best_first():
    assert match(np.array([[0.6, 0.5], [0.9, 0], [0.1, 0]])).tolist() == [1, 0, -1]


@given(seeds)
def test_crops_at_and_past_the_edge_have_no_black_border(seed):
    box = random_boxes(np.random.default_rng(seed), 1)[0] - 30
    cut = crop(np.full((150, 150, 3), 200, np.uint8), box, 32, 1.5)
    assert cut.shape == (32, 32, 3)
    assert (cut == 200).all()


@given(seeds, st.sampled_from(list(EXIF_TURNS.values())), st.sampled_from([8, 12]))
def test_turns(seed, turn, width):
    pixels = np.random.default_rng(seed).integers(0, 256, (8, width, 3), np.uint8)
    turned = turn.pixels(pixels)
    x, y = turn.points(np.array([2.5, 1.5]), (width, 8)).astype(int)
    assert (turned[y, x] == pixels[1, 2]).all()
    assert np.array_equal(turn.inverse().pixels(turned), pixels)
    assert np.array_equal(
        standard_turn(turned).pixels(turned), standard_turn(pixels).pixels(pixels)
    )
