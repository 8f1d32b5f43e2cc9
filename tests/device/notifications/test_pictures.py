"""Pictures keep their colours, and give up only as much quality as their size needs."""

import numpy as np
import simplejpeg

from trapline.notifications.pictures import insects_picture, photo_picture
from trapline.small_jpegs import small_jpeg


def test_a_picture_has_the_best_quality_that_fits():
    noise = np.random.default_rng(0).integers(0, 255, (64, 64, 3), np.uint8)
    best, good, worst = (small_jpeg(noise, quality) for quality in (80, 60, 20))
    sizes = len(best), len(best) - 1, 1
    assert [small_jpeg(noise, 80, size) for size in sizes] == [best, good, worst]


def test_a_yellow_card_stays_yellow():
    card = np.full((64, 64, 3), (20, 200, 240), np.uint8)
    for jpeg in (photo_picture(card), insects_picture([small_jpeg(card, 90)])):
        assert np.allclose(simplejpeg.decode_jpeg(jpeg, "BGR"), card[0, 0], atol=4)
