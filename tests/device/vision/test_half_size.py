import cv2
import numpy as np
import pytest
from PIL import ExifTags, Image

from trapline import PhotoError
from trapline.bundle import DetectorSpec
from trapline.vision.crop import crop
from trapline.vision.framing import read_framed
from trapline.vision.photo import read_photo, read_reduced

# With this scan, the small test card has as many pixels to spare as 18 megapixels usually have.
SPEC = DetectorSpec(sha256="", scan_megapixels=0.07, min_scale=0.1, threshold=0.3)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_half_size_shows_the_same_upright_photo(tmp_path, card, orientation):
    path, exif = tmp_path / "card.jpg", Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    Image.fromarray(card.pixels[:639, :957, ::-1]).save(path, exif=exif, quality=95)
    whole, asked = read_photo(path), []
    half = read_reduced(path, lambda size: asked.append(size) or True)
    assert asked == [half.size] == [whole.shape[1::-1]] and half.shrink == 2
    expected = cv2.resize(whole, half.pixels.shape[1::-1], interpolation=cv2.INTER_AREA)
    assert cv2.absdiff(half.pixels, expected).mean() < 3


def test_a_damaged_photo_is_refused_at_half_size_too(tmp_path, card):
    data = cv2.imencode(".jpg", card.pixels)[1].tobytes()
    (tmp_path / "card.jpg").write_bytes(data[: len(data) // 2] + b"\xff\xd9")
    with pytest.raises(PhotoError, match="truncated"):
        read_reduced(tmp_path / "card.jpg", lambda size: True)


@pytest.mark.parametrize(("rim", "shrink"), [(20, 2), (250, 1)])
def test_a_card_that_is_small_in_its_photo_is_read_whole(tmp_path, card, rim, shrink):
    inner = cv2.resize(card.pixels, (960 - 2 * rim, 640 - 4 * rim // 3))
    table = np.full_like(card.pixels, 60)
    table[2 * rim // 3 :, rim:][: inner.shape[0], : inner.shape[1]] = inner
    cv2.imwrite(str(path := tmp_path / "card.jpg"), table)
    (photo, framing), (whole, expected) = (read_framed(path, SPEC, may) for may in (True, False))
    assert (photo.shrink, whole.shrink) == (shrink, 1)
    assert framing.viewport.window == pytest.approx(expected.viewport.window, abs=8)
    assert cv2.absdiff(expected.viewport.scan(photo), expected.viewport.scan(whole)).mean() < 3


@pytest.mark.parametrize("orientation", range(1, 9))
def test_crops_see_a_turned_photo_upright_without_a_copy_of_it(tmp_path, orientation):
    (exif := Image.Exif())[ExifTags.Base.Orientation] = orientation
    stored = np.random.default_rng(0).integers(0, 255, (40, 60, 3), np.uint8)
    Image.fromarray(stored).save(path := tmp_path / "turned.jpg", exif=exif)
    photo = read_reduced(path, lambda size: True)
    view, box = photo.whole(for_crops=True), np.array([20, 4, 39, 25])
    assert photo.shrink == 2 and not view.flags.owndata
    assert np.array_equal(view, read_photo(path))
    assert np.array_equal(crop(view, box, 16, 1.5), crop(read_photo(path), box, 16, 1.5))
