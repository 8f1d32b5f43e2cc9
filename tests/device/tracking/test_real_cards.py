"""The starter learned from most of these photos, so nothing here measures its accuracy."""

import cv2
import numpy as np
import pytest

from support.replay import total
from support.scenes import exposed
from support.time_lapse import PATHS, score_time_lapse
from trapline.files import find_photos
from trapline.vision.boxes import iou
from trapline.vision.photo import read_photo
from trapline.vision.quality import judge
from trapline.vision.scale import to_scan


@pytest.mark.parametrize("name", ["greenhouse", "field", "no-insects"])
def test_real_photos_are_usable_until_spoiled(real_data, name):
    for path in find_photos(real_data / name):
        scan = to_scan(read_photo(path), 2.0, 0.3)
        assert judge(scan) == "ok", path
        assert judge(scan // 8) == "dark", path
        assert judge(cv2.convertScaleAbs(scan, alpha=4)) == "overexposed", path
        assert judge(cv2.GaussianBlur(scan, (0, 0), 2.7)) == "blurred", path


@pytest.mark.parametrize(
    "name", ["greenhouse/images/1115.jpg", "field/images/5595c586.2020-08-31_18-47-19.jpg"]
)
def test_half_size_and_turned_count_alike(counter, real_data, name):
    pixels = read_photo(real_data / name)
    expected = counter.count(pixels)
    half = cv2.resize(pixels, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    for result in map(counter.count, (half, np.rot90(pixels))):
        assert result.counts == pytest.approx(expected.counts, rel=0.1, abs=1)
        assert len(result.insects) == pytest.approx(len(expected.insects), rel=0.1)


def test_handwriting_is_no_insect(counter, real_data):
    for path in find_photos(real_data / "no-insects"):
        result = counter.count(path)
        assert sum(result.counts.values()) == 0
        assert result.abstentions <= 2


def test_the_same_card_by_day_and_by_night_is_one_card_and_keeps_its_ids(trap, real_data):
    names = ("0a5bb6f4.2020-07-02_18-59-29.jpg", "0a5bb6f4.2020-07-03_05-35-30.jpg")
    frames = []
    for name in names:
        trap.show(read_photo(real_data / "field/images" / name))
        frames.append(trap.on_card)
    assert len(trap.cards()) == 1
    stayed = [
        (old_id, new_id)
        for old_id, old in frames[0].items()
        for new_id, new in frames[1].items()
        if iou(np.array(old.box), np.array(new.box)) > 0.3
    ]
    assert len(stayed) >= 10
    assert all(old_id == new_id for old_id, new_id in stayed)


def test_real_cards_one_after_another_are_one_card_each(trap, real_data):
    photos = find_photos(real_data / "greenhouse")
    counts = [trap.show(read_photo(photo), steps=72) for photo in photos]
    assert len({one.card_id for one in counts}) == len(trap.cards()) == len(photos)


def test_a_real_time_lapse_counts_each_arrival_once_and_dates_it(trap, real_data):
    score = score_time_lapse(trap, real_data / "time-lapse")
    assert (score.doubled, score.false, len(trap.cards())) == ([], [], 1)
    assert len(score.missed) <= 2
    assert max(abs(late) for name, late in score.late.items() if name in PATHS) <= 2
    assert trap.db["frames"].count_where("quality != 'ok'") == 0


def test_a_real_fogged_lens_is_never_zero_and_costs_no_card(trap, real_data):
    fogged, clear = (read_photo(path) for path in find_photos(real_data / "fog"))
    shown = [trap.show(exposed(one)) for one in (fogged, clear, fogged, clear)]
    assert [counts.quality for counts in shown] == ["fogged", "ok", "fogged", "ok"]
    assert (len(trap.cards()), total(shown[-1], "new")) == (1, 0)


def test_real_white_liners_are_usable_when_glossy_or_crowded(counter, real_data):
    for name in ("06.79", "14.276", "16.317", "20.351", "22.365", "24.374", "30.614"):
        assert counter.count(real_data / f"white-liners/images/liner{name}.jpg").quality == "ok"
