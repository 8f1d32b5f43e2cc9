"""The starter on simulated cards that carry print and other things which are not insects."""

import cv2
import numpy as np
import pytest

from trapline.simulator.card import PX_PER_MM, draw_card
from trapline.simulator.drawing import draw_insect, stick

WHITE, INK = (255, 255, 255), (40, 70, 20)


def white_text(pixels):
    for y in range(40, 640, 36):
        cv2.putText(pixels, "Replace this card every week, 0123", (20, y), 0, 0.9, WHITE, 2)


def time_stamp(pixels):
    cv2.putText(pixels, "2026-06-01 10:00:00", (560, 620), 0, 0.8, WHITE, 2)


def dashed_grid(pixels):
    for line in range(60, 960, 180):
        for dash in range(0, 960, 30):
            pixels[line : line + 3, dash : dash + 20] = INK
            pixels[dash : dash + 20, line : line + 3] = INK


def holes(pixels):
    cv2.circle(pixels, (300, 80), 18, (235, 235, 235), -1, cv2.LINE_AA)
    cv2.circle(pixels, (660, 80), 18, (30, 30, 30), -1, cv2.LINE_AA)


@pytest.mark.parametrize("draw", [white_text, time_stamp, dashed_grid, holes])
def test_print_and_holes_are_not_insects(model, draw):
    pixels = draw_card({}, size=(960, 640)).pixels
    draw(pixels)
    _, scores = model.detect(model.maps_of(pixels).scan, (960, 640))
    assert (scores >= model.manifest.detector.threshold).sum() == 0


@pytest.mark.parametrize("pitch_px", [34, 42, 51])
def test_whiteflies_as_dense_as_15000_on_a_card_are_each_found_once(model, pitch_px):
    rng, pixels = np.random.default_rng(0), draw_card({}, size=(1152, 1152)).pixels
    sprites = [draw_insect("whitefly", PX_PER_MM, rng) for _ in range(30)]
    places = range(0, 1100, pitch_px)
    for x in places:
        for y in places:
            stick(pixels, sprites[rng.integers(30)], x, y)
    # It is a piece of an 18-megapixel photo, which is scanned at a third of its size.
    scan = cv2.resize(pixels, (384, 384), interpolation=cv2.INTER_AREA)
    _, scores = model.detect(scan, (1152, 1152))
    found = (scores >= model.manifest.detector.threshold).sum()
    assert found == pytest.approx(len(places) ** 2, rel=0.02)
