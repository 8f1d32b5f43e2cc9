"""The starter bundle on simulated cards. These test the pipeline, and measure no accuracy."""

import cv2
import numpy as np
import pytest

from trapline import PhotoError
from trapline.simulator.card import PX_PER_MM, draw_card
from trapline.simulator.drawing import draw_insect, stick
from trapline.vision import detect
from trapline.vision.boxes import contains


def bare_card(width, height):
    return draw_card({}, size=(width, height)).pixels


def stick_at(pixels, sprite, x, y):
    stick(pixels, sprite, x - len(sprite) // 2, y - len(sprite) // 2)


def test_each_insect_is_boxed_in_full_size_pixels_and_named_or_refused(counter):
    card = draw_card({"whitefly": 8, "macrolophus": 4, "nesidiocoris": 4, "fly": 4}, seed=3)
    insects = counter.count(card.pixels).insects
    assert len(insects) == 20
    for piece in card.insects:
        kind, x, y = piece.kind, piece.x, piece.y
        (found,) = [one for one in insects if contains(np.array(one.box), np.array([x, y]))]
        expected = (None, "unfamiliar") if kind == "fly" else (kind, None)
        assert (found.label, found.abstention) == expected


def test_a_file_and_its_array_agree(counter, card, tmp_path):
    cv2.imwrite(str(tmp_path / "a.png"), card.pixels)
    assert counter.count(tmp_path / "a.png").insects == counter.count(card.pixels).insects


@pytest.mark.parametrize("turns", [1, 2, 3])
def test_a_turned_card_counts_the_same(counter, card, turns):
    result = counter.count(np.rot90(card.pixels, turns))
    assert (result.counts, result.abstentions) == (card.counts, card.abstentions)


@pytest.mark.parametrize(("kind", "px_per_mm"), [("whitefly", 12), ("fly", 12), ("fly", 45)])
def test_an_insect_slid_across_the_seams_counts_once(counter, monkeypatch, kind, px_per_mm):
    # Four tiles, which meet in the middle. The large fly is wider than the halo.
    monkeypatch.setattr(detect, "TILE_PX", 640)
    sprite = draw_insect(kind, px_per_mm, np.random.default_rng(0))
    for place in range(352 - 140, 352 + 141, 20):
        pixels = bare_card(704, 704)
        stick_at(pixels, sprite, place, place)
        assert len(counter.count(pixels).insects) == 1, place


@pytest.mark.parametrize("seed", range(4))
def test_touching_whiteflies_stay_separate(counter, seed):
    rng, pixels = np.random.default_rng(seed), bare_card(1728, 1152)
    for x in (150, 163):
        stick_at(pixels, draw_insect("whitefly", 10, rng), x, 160)
    assert len(counter.count(pixels).insects) == 2


def test_3000_insects_are_all_counted(counter):
    rng, pixels = np.random.default_rng(0), bare_card(5184, 3456)
    for x in range(60):
        for y in range(50):
            stick_at(
                pixels, draw_insect("whitefly", 1.4 * PX_PER_MM, rng), 70 + 85 * x, 60 + 68 * y
            )
    result = counter.count(pixels)
    assert len(result.insects) == 3000
    assert result.counts["whitefly"] >= 2970


def test_too_many_insects_are_refused(counter, card, monkeypatch):
    monkeypatch.setattr(detect, "MAX_INSECTS", 5)
    with pytest.raises(PhotoError, match="too crowded"):
        counter.count(card.pixels)


@pytest.mark.parametrize("shape", [(1, 1), (3, 5000), (33, 47)])
def test_odd_sizes(counter, shape):
    result = counter.count(np.full((*shape, 3), (12, 212, 238), np.uint8))
    assert (result.height, result.width, result.insects) == (*shape, [])


def with_noise(pixels):
    return (pixels + np.random.default_rng(0).normal(0, 3, pixels.shape)).clip(0, 255)


@pytest.mark.parametrize(
    ("spoil", "quality"),
    [
        (lambda p: p * 0, "dark"),
        (lambda p: with_noise(p // 12), "dark"),
        (lambda p: p * 0 + 255, "overexposed"),
        (lambda p: cv2.convertScaleAbs(p, alpha=3), "overexposed"),
        (lambda p: cv2.GaussianBlur(p, (0, 0), 4), "blurred"),
        (lambda p: with_noise(cv2.GaussianBlur(p, (0, 0), 6)), "blurred"),
        (lambda p: cv2.GaussianBlur(p, (0, 0), 25), "blurred"),
        (lambda p: cv2.resize(p, (160, 107), interpolation=cv2.INTER_AREA), "blurred"),
        (lambda p: with_noise(p * 0 + 128), "blocked"),
    ],
)
def test_a_blind_camera_never_gives_zero(counter, card, spoil, quality):
    result = counter.count(spoil(card.pixels).astype(np.uint8))
    assert (result.quality, result.counts, result.abstentions) == (quality, None, None)


def test_a_fresh_card_is_a_true_zero(counter):
    result = counter.count(bare_card(2592, 1728))
    assert (result.quality, set(result.counts.values()), result.abstentions) == ("ok", {0}, 0)


def test_a_card_too_large_for_its_scan_is_scanned_again_more_finely(counter):
    # A card of 40 x 25 cm, in a photo of 10 megapixels.
    pixels, rng = bare_card(4000, 2500), np.random.default_rng(0)
    for x, y in rng.permutation([(x, y) for x in range(200, 4000, 400) for y in (500, 1200, 1900)]):
        stick_at(pixels, draw_insect("whitefly", 10, rng), x, y)
    assert counter.count(pixels).counts["whitefly"] >= 28
