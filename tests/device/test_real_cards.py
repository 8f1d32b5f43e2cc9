"""The starter learned from most of these photos, so nothing here measures its accuracy."""

import cv2
import numpy as np
import pytest

from trapline.files import find_photos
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
