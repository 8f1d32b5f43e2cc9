"""What the networks are taught to pass over, and what they are not taught at all."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
import torch

from trapline.labels.photos import LabelledPhoto, Mark
from trapline_export.calibrate import survey
from trapline_training.classifier.outliers import add_decoy, squashed, sure_strangers
from trapline_training.data.cutout import cut_out
from trapline_training.data.decoys import DECOYS
from trapline_training.data.labels import Kind
from trapline_training.data.library import Library
from trapline_training.data.printing import add_grid
from trapline_training.data.split import sorted_only
from trapline_training.detector.network import new_detector
from trapline_training.detector.tiles import TileMaker
from trapline_training.detector.train import without_ignored
from trapline_training.recipe import DetectorRecipe, Recipe

YELLOW, WHITE, BLACK = (10, 215, 240), (225, 240, 245), (20, 25, 30)
RECIPE = Recipe(species={"WF": {"label": "whitefly"}}, unsorted=("phone*",))


def bare(side=256):
    return np.full((side, side, 3), YELLOW, np.uint8)


def oval(pixels, label, x, y, colour, axes=(16, 10)):
    cv2.ellipse(pixels, (x, y), axes, 0, 0, 360, colour, -1)
    reach = np.add(axes, 6)
    return Mark(label, np.add([x, y, x, y], np.r_[-reach, reach], dtype=np.float32))


@pytest.fixture
def photos(tmp_path):
    """A card with a whitefly, and one with a dark and a pale unnamed insect among specks."""
    named, phone = bare(), bare()
    whitefly = oval(named, "WF", 128, 128, WHITE)
    unnamed = oval(phone, "insect", 60, 60, BLACK), oval(phone, "insect", 190, 60, WHITE)
    for x in range(30, 240, 40):
        oval(phone, "", x, 180, BLACK, axes=(4, 2))
    cv2.imwrite(str(tmp_path / "named.png"), named)
    cv2.imwrite(str(tmp_path / "phone.png"), phone)
    return [
        LabelledPhoto(tmp_path / "named.png", (whitefly,), tmp_path),
        LabelledPhoto(tmp_path / "phone.png", unnamed, tmp_path),
    ]


@pytest.mark.parametrize("decoy", [*DECOYS, add_grid])
def test_a_decoy_is_drawn_in_place_and_the_same_from_one_seed(decoy):
    first, second = (np.stack([bare() for _ in range(8)]) for _ in range(2))
    for cards in (first, second):
        for seed, card in enumerate(cards):
            decoy(card, np.random.default_rng(seed))
    assert (first == second).all()
    assert (first != YELLOW).any(axis=(1, 2, 3)).sum() >= 6


def test_the_box_of_a_decoy_lies_on_it():
    rng, boxed = np.random.default_rng(0), 0
    for _ in range(60):
        if (box := add_decoy(card := bare(128), rng)) is not None:
            left, top, right, bottom = box.clip(0).astype(int)
            assert (card[top:bottom, left:right] != YELLOW).any()
            boxed += 1
    assert boxed > 40


def test_specks_on_unsorted_cards_are_neither_debris_nor_background(photos):
    library = Library(photos[1:], RECIPE)
    assert len(library.cards[0].specks) == 6
    assert not library.shelves(Kind.DEBRIS)
    tiles = [TileMaker(library, 256)(np.random.default_rng(seed)) for seed in range(12)]
    assert any(tile.ignored.any() for tile in tiles)
    for tile in tiles:
        for left, top, right, bottom in tile.boxes.astype(int):
            assert not tile.ignored[top:bottom, left:right].any()
    assert not len(Library(photos[1:], RECIPE.model_copy(update={"unsorted": ()})).cards[0].specks)


def test_an_insect_that_does_not_show_is_not_asked_for(tmp_path, monkeypatch):
    card = bare()
    hidden, plain = oval(card, "WF", 100, 128, YELLOW), oval(card, "WF", 156, 128, WHITE)
    cv2.imwrite(str(tmp_path / "card.png"), card)
    library = Library([LabelledPhoto(tmp_path / "card.png", (hidden, plain), tmp_path)], RECIPE)
    monkeypatch.setattr("trapline_training.detector.tiles._PLAIN_ODDS", 1)
    tiles = [TileMaker(library, 256)(np.random.default_rng(seed)) for seed in range(6)]
    assert [(len(tile.boxes), tile.ignored.any()) for tile in tiles] == [(1, True)] * 6


def test_a_traced_outline_stays_within_a_tight_label():
    card = bare()
    tight = Mark("insect", oval(card, "", 128, 128, BLACK).box + np.float32([6, 6, -6, -6]))
    assert np.ptp(cut_out(card, tight)[1], axis=0).tolist() == [32, 20]


def test_an_unlabelled_speck_on_an_unsorted_card_does_not_move_the_threshold(photos, monkeypatch):
    insect, speck, bare_spot = [44, 50, 76, 70], [24, 175, 36, 185], [120, 110, 140, 130]
    found = np.float32([insect, speck, bare_spot]), np.full(3, 0.9)
    monkeypatch.setattr("trapline_export.calibrate.detect_on_card", lambda *_: found)
    assert survey(photos[1], {"detector": None}, RECIPE).boxes.tolist() == [insect, bare_spot]


def test_the_detector_learns_nothing_where_a_tile_is_ignored():
    detector = new_detector(DetectorRecipe()).train()
    output = detector(torch.from_numpy(np.stack([bare(64)] * 2)))
    output["scores"].retain_grad()
    ignored = torch.zeros(2, 64, 64, dtype=torch.uint8)
    ignored[0, :8, 32:] = 1
    without_ignored(output, detector.yolo.model[-1].stride, ignored).sum().backward()
    assert (output["scores"].grad == 0).nonzero().tolist() == [[0, 0, n] for n in (4, 5, 6, 7)]


def test_the_gate_is_not_taught_to_refuse_an_unsorted_insect_that_may_be_a_whitefly(photos):
    ((dark,),) = sure_strangers(Library(photos, RECIPE))
    assert dark.cutout.pixels.max(axis=2).min() == max(BLACK)
    assert [len(photo.marks) for photo in sorted_only(photos, RECIPE)] == [1, 0]
    (both,) = sure_strangers(Library(photos, RECIPE.model_copy(update={"unsorted": ()})))
    assert len(both) == 2


@pytest.mark.parametrize("upright", [False, True])
def test_only_a_slender_insect_is_squashed_into_a_stranger(upright):
    rng, card = np.random.default_rng(0), bare()
    slender = cut_out(card, oval(card, "", 128, 128, BLACK, (8, 40) if upright else (40, 8)))[0]
    squat = squashed(slender, rng)
    assert np.ptp(squat.outline, axis=0).max() < 1.5 * np.ptp(squat.outline, axis=0).min()
    assert np.ptp(np.argwhere(squat.alpha > 128), axis=0).max() < 60
    assert squashed(squat, rng) is None
    assert squashed(replace(slender, alpha=None), rng) is None
