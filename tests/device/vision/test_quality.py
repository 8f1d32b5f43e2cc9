"""A photo that cannot show its insects never gives zero, and a clear one is never refused."""

import json
import shutil
from typing import get_args

import cv2
import numpy as np
import pytest

from support.places import BENCH, WHITE_TABLE, fogged, grey, lay, page, plants, table
from support.scenes import SIZE, exposed, insect, photo, scatter
from trapline import Counter
from trapline.alerts.remedies import BLINDNESS, SYMPTOMS
from trapline.bundle import STARTER
from trapline.files import find_photos
from trapline.simulator import weather
from trapline.simulator.card import SimulatedCard
from trapline.simulator.drawing import draw_insect, stick
from trapline.vision.framing import frame_card
from trapline.vision.model import Model
from trapline.vision.photo import read_photo
from trapline.vision.quality import judge, judge_view
from trapline.vision.results import Quality
from trapline.vision.scale import on_grid

INSECTS, FLIES = scatter(12), scatter(8, kinds=["fly"])
YELLOW, ROOM = (12, 212, 238), (1600, 1200)


def card_of(colour, insects=(), grid=False):
    bare = np.full((*SIZE[::-1], 3), colour, np.uint8)
    if grid:
        for start in (0, 1):
            bare[start::150] = bare[:, start::150] = (150, 110, 90)
    return exposed(SimulatedCard(bare, list(insects)).pixels)


def stamped(pixels):
    return cv2.putText(pixels, "2026-06-01 08:10", (20, 22), cv2.FONT_HERSHEY_SIMPLEX, 0.6, 0, 2)


def street():
    pixels = plants(ROOM)
    pixels[:500] = table((ROOM[0], 500), (220, 160, 90))
    pixels[900:] = table((ROOM[0], 300), (95, 95, 100))
    return pixels


@pytest.mark.parametrize(
    ("picture", "quality"),
    [
        (lambda: fogged(photo(INSECTS), 0.03), "fogged"),
        (lambda: fogged(photo(INSECTS), 0.3), "fogged"),
        (lambda: fogged(photo(INSECTS), 0.15, veil=(220, 220, 220)), "fogged"),
        (lambda: fogged(photo([]), 0, veil=(110, 220, 190)), "fogged"),
        (lambda: fogged(card_of((240, 240, 240), FLIES), 0.15), "fogged"),
        (lambda: stamped(fogged(photo(INSECTS))), "fogged"),
        (lambda: fogged(photo([]), 0, veil=(100, 220, 240)), "fogged"),
        (lambda: plants(ROOM), "no_card"),
        (street, "no_card"),
        (lambda: page(ROOM), "no_card"),
        (lambda: page(ROOM, paper=YELLOW, ink=(255, 255, 255), letter_px=12), "no_card"),
        (lambda: page(ROOM, paper=YELLOW, ink=(255, 255, 255), letter_px=90), "no_card"),
        (lambda: page(ROOM, letter_px=45), "no_card"),
        (lambda: page(ROOM, paper=YELLOW, ink=(255, 255, 255)), "no_card"),
        (lambda: lay(photo(INSECTS), table(ROOM), 0.25)[0], "too_far"),
        (lambda: lay(photo([]), plants(ROOM), 0.3, degrees=30)[0], "too_far"),
    ],
)
def test_what_hides_insects_is_named_and_gives_no_count(counter, trap, picture, quality):
    result = counter.count(pixels := picture())
    assert (result.quality, result.counts, result.abstentions) == (quality, None, None)
    assert (result.card is None) == (quality == "no_card")
    counts = trap.show(pixels)
    assert (counts.quality, counts.on_card, trap.cards()) == (quality, None, [])


@pytest.mark.parametrize("level", [170, 235, 255])
@pytest.mark.parametrize("grid", [False, True])
def test_a_sharp_white_card_is_counted_however_bright(counter, level, grid):
    result = counter.count(card_of((level,) * 3, FLIES, grid))
    assert result.quality == "ok"
    assert len(result.insects) >= len(FLIES)


@pytest.mark.parametrize(
    "picture",
    [
        lambda: card_of(YELLOW),
        lambda: card_of((100, 220, 240), grid=True),
        lambda: card_of((60, 135, 95)),
        lambda: card_of((200, 110, 25)),
        lambda: card_of((230, 165, 90), grid=True),
        lambda: card_of((245, 245, 245), grid=True),
        lambda: lay(card_of((200, 110, 25)), table(ROOM, WHITE_TABLE), 0.6, degrees=10)[0],
    ],
)
def test_a_fresh_card_of_any_colour_is_a_true_zero(counter, picture):
    result = counter.count(picture())
    assert (result.quality, set(result.counts.values())) == ("ok", {0})


@pytest.mark.parametrize("place", [BENCH, WHITE_TABLE])
@pytest.mark.parametrize("width", [0.58, 0.7])
def test_a_cards_own_edges_are_neither_blur_nor_proof_of_a_clear_lens(counter, place, width):
    card, behind = photo(INSECTS[:1]), table(ROOM, place)
    assert counter.count(lay(card, behind, width)[0]).quality == "ok"
    assert counter.count(lay(fogged(card), behind, width)[0]).quality == "fogged"


@pytest.mark.parametrize("seed", [0, 2, 3])
@pytest.mark.parametrize("place", [plants, lambda size: table(size, (70, 130, 180))])
def test_fog_that_keeps_a_cards_colour_is_not_taken_for_a_fresh_card(counter, place, seed):
    def quality(card, effect):
        pixels = effect(lay(card, place(ROOM), 0.7)[0], np.random.default_rng(seed))
        return counter.count(pixels).quality

    assert quality(photo(INSECTS), weather.fog) == "fogged"
    assert quality(photo([]), weather.sun) == "ok"


def test_a_white_card_that_is_crowded_with_insects_is_a_card(counter):
    rng = np.random.default_rng(0)
    crowd = [insect("fly", *spot) for spot in rng.uniform(0, SIZE, (220, 2))]
    assert counter.count(card_of((240, 240, 240), crowd)).quality == "ok"


@pytest.mark.parametrize(("kind", "px_per_mm"), [("whitefly", 6), ("fly", 2.5)])
@pytest.mark.parametrize("pitch_px", [10, 16, 32])
def test_a_card_with_up_to_20000_insects_in_rows_is_no_page(kind, px_per_mm, pitch_px):
    rng, tile = np.random.default_rng(0), np.full((160, 160, 3), YELLOW, np.uint8)
    for x, y in np.mgrid[:160:pitch_px, :160:pitch_px].reshape(2, -1).T.tolist():
        sprite = draw_insect(kind, px_per_mm, rng)
        stick(tile, sprite, *[at + (pitch_px - len(sprite)) // 2 for at in (x, y)])
    assert judge(np.tile(tile, (7, 11, 1))) != "no_card"


def test_a_close_up_is_not_refused_for_what_the_detector_makes_of_it(counter, monkeypatch):
    glints = np.array([[x, 20, x + 9, 29] for x in range(20, 380, 30)], float)
    monkeypatch.setattr(Model, "detect", lambda *_: (glints, np.ones(len(glints))))
    tile = card_of((225, 225, 225))[:400, :400].copy()
    assert counter.count(cv2.line(tile, (0, 99), (400, 99), (90, 60, 40), 4)).quality == "blurred"
    stick(tile, draw_insect("fly", 25, np.random.default_rng(0)), 100, 120)
    assert counter.count(tile).quality == "ok"


def test_a_bundle_with_a_finer_scan_refuses_no_photo_that_the_starter_counts():
    large = cv2.GaussianBlur(np.tile(photo(INSECTS), (4, 3, 1)), (0, 0), 1.5)
    assert judge(on_grid(large, 0.55), 0.55) == judge(large) == "ok"
    assert judge(cv2.GaussianBlur(large, (0, 0), 5)) == "blurred"


def test_real_pictures_without_a_card_give_no_count(counter, real_data):
    scenes = {path.name: path for path in find_photos(real_data / "exports")}.values()
    for path in [*scenes, *find_photos(real_data / "strangers/leaves")[::3]]:
        assert counter.count(path).counts is None, path


def test_a_real_card_that_is_crowded_is_a_card_whichever_way_it_lies(model, real_data):
    pixels = read_photo(real_data / "phone-cards/images/card101.jpg")
    for quarters in range(4):
        turned = np.ascontiguousarray(np.rot90(pixels, quarters))
        framing = frame_card(turned, model.manifest.detector)
        assert judge_view(framing.viewport.scan(turned), framing, model.manifest) == "ok"


def test_each_quality_has_its_words_and_its_remedy():
    assert set(SYMPTOMS) == set(BLINDNESS) == set(get_args(Quality)) - {"ok"}


def test_in_a_grey_picture_insects_are_seen_but_not_named(counter, trap):
    result = counter.count(grey(photo(FLIES + scatter(12)[9:])))
    assert (result.quality, result.counts) == ("no_colour", None)
    assert result.abstentions == len(result.insects) >= len(FLIES)
    assert {(one.label, one.guess, one.abstention) for one in result.insects} == {
        (None, None, "uncertain")
    }
    assert trap.show(grey(photo(INSECTS))).quality == "no_colour"


def test_a_bundle_that_learned_from_grey_photos_counts_them(tmp_path):
    bundle = shutil.copytree(STARTER, tmp_path / "bundle")
    manifest = json.loads((bundle / "manifest.json").read_bytes())
    (bundle / "manifest.json").write_text(json.dumps({**manifest, "grey_photos": True}))
    assert Counter(bundle).count(grey(photo(FLIES))).quality == "ok"
