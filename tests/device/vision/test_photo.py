import errno
import os
import struct
import zlib

import cv2
import numpy as np
import pytest
from PIL import ExifTags, Image

from trapline import PhotoError
from trapline.files import find_photos
from trapline.vision.photo import as_pixels, read_photo

FORMATS = ["jpg", "png", "tiff", "webp", "heic"]
# What a camera stores for each EXIF orientation, given the upright picture.
STORED = {
    1: None,
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_90,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_270,
}


@pytest.fixture(scope="module")
def picture():
    """BGR, and different under every turn and mirror."""
    cells = np.random.default_rng(0).integers(0, 256, (4, 6, 3), np.uint8)
    return cv2.resize(cells, (192, 128))


def to_pillow(pixels):
    return Image.fromarray(pixels[..., ::-1])


def assert_alike(actual, expected):
    assert actual.shape == expected.shape
    assert actual.dtype == np.uint8
    assert cv2.absdiff(actual, expected).mean() < 4


@pytest.mark.parametrize("orientation", STORED)
@pytest.mark.parametrize("suffix", FORMATS)
def test_every_format_and_orientation_reads_upright(tmp_path, picture, suffix, orientation):
    image = to_pillow(picture)
    if STORED[orientation] is not None:
        image = image.transpose(STORED[orientation])
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    path = tmp_path / f"plaque été 1.{suffix.upper()}"
    image.save(path, exif=exif.tobytes())
    assert_alike(read_photo(path), picture)


@pytest.mark.parametrize(
    ("mode", "suffix"),
    [("RGBA", "png"), ("RGBA", "webp"), ("RGBA", "tiff"), ("CMYK", "jpg"), ("RGB", "bmp")],
)
def test_other_colour_modes(tmp_path, picture, mode, suffix):
    to_pillow(picture).convert(mode).save(tmp_path / f"a.{suffix}")
    assert_alike(read_photo(tmp_path / f"a.{suffix}"), picture)


@pytest.mark.parametrize("suffix", ["png", "tiff"])
@pytest.mark.parametrize("grey", [False, True])
def test_16_bit(tmp_path, picture, suffix, grey):
    source = picture[..., 0] if grey else picture
    cv2.imwrite(str(tmp_path / f"a.{suffix}"), source.astype(np.uint16) * 257)
    assert np.array_equal(read_photo(tmp_path / f"a.{suffix}"), as_pixels(source))


def test_grey_jpeg(tmp_path, picture):
    cv2.imwrite(str(tmp_path / "a.jpg"), picture[..., 0])
    assert_alike(read_photo(tmp_path / "a.jpg"), np.repeat(picture[..., :1], 3, axis=2))


def test_transparent_pixels_are_not_seen():
    assert as_pixels(np.array([[[9, 9, 9, 255], [9, 9, 9, 0]]], np.uint8))[0, :, 0].tolist() == [
        9,
        0,
    ]


def test_content_decides_the_format(tmp_path, picture):
    to_pillow(picture).save(tmp_path / "a.jpg", format="PNG")
    assert np.array_equal(read_photo(tmp_path / "a.jpg"), picture)


@pytest.mark.parametrize("kept", [0.02, 0.5, 0.95])
@pytest.mark.parametrize("suffix", FORMATS)
def test_truncated_file_is_refused(tmp_path, card, suffix, kept):
    path = tmp_path / f"a.{suffix}"
    to_pillow(card.pixels[:256, :256]).save(path)
    whole = path.read_bytes()
    path.write_bytes(whole[: int(len(whole) * kept)])
    with pytest.raises(PhotoError, match="truncated"):
        read_photo(path)


@pytest.mark.parametrize("progressive", [False, True])
@pytest.mark.parametrize("tail", [b"\xff\xd9", bytes(200_000)], ids=["end marker", "zeros"])
def test_half_written_jpeg_that_decoders_accept_is_refused(tmp_path, card, tail, progressive):
    path = tmp_path / "a.jpg"
    to_pillow(card.pixels).save(path, progressive=progressive)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2] + tail)
    with pytest.raises(PhotoError, match="truncated"):
        read_photo(path)


@pytest.mark.parametrize("suffix", [*FORMATS, "bmp"])
def test_a_copy_that_stopped_halfway_through_its_space_is_refused(tmp_path, card, suffix):
    path = tmp_path / f"a.{suffix}"
    to_pillow(card.pixels).save(path, **({} if suffix == "tiff" else {"quality": 98}))
    size = path.stat().st_size
    path.write_bytes(path.read_bytes()[: size // 2].ljust(size, b"\0"))
    with pytest.raises(PhotoError, match="truncated"):
        read_photo(path)


def test_a_jpeg_with_a_lost_block_is_refused(tmp_path, card):
    jpeg = cv2.imencode(".jpg", card.pixels)[1]
    jpeg[20_480:24_576] = 0
    (tmp_path / "a.jpg").write_bytes(jpeg)
    with pytest.raises(PhotoError, match="damaged"):
        read_photo(tmp_path / "a.jpg")


def test_harmless_jpeg_quirks_are_read(tmp_path, picture):
    jpeg = cv2.imencode(".jpg", picture)[1].tobytes()
    padded = jpeg[:-2] + bytes(40) + jpeg[-2:] + b"a phone's trailer"
    (tmp_path / "a.jpg").write_bytes(padded)
    assert_alike(read_photo(tmp_path / "a.jpg"), picture)


@pytest.mark.parametrize(
    ("content", "cause"), [(b"", "empty"), (b"hello", "not a JPEG"), (None, "No such file")]
)
def test_what_is_no_photo(tmp_path, content, cause):
    if content is not None:
        (tmp_path / "a.jpg").write_bytes(content)
    with pytest.raises(PhotoError, match=cause):
        read_photo(tmp_path / "a.jpg")


@pytest.mark.parametrize(("side", "cause"), [(14_100, "truncated"), (14_200, "200 megapixels")])
def test_size_limit_is_read_from_the_header(tmp_path, side, cause):
    png = bytearray(cv2.imencode(".png", np.zeros((8, 8), np.uint8))[1][:45])
    png[16:24] = struct.pack(">II", side, side)
    png[29:33] = struct.pack(">I", zlib.crc32(png[12:29]))
    (tmp_path / "a.png").write_bytes(png)
    with pytest.raises(PhotoError, match=cause):
        read_photo(tmp_path / "a.png")


@pytest.mark.parametrize(
    "array", [np.zeros((4, 4, 3)), np.zeros((3, 9, 9), np.uint8), np.zeros((0, 4, 3), np.uint8)]
)
def test_unclear_arrays_are_refused(array):
    with pytest.raises(PhotoError, match="expected"):
        as_pixels(array)


def test_folder_listing(tmp_path):
    names = ["b.JPG", "week 2/a.Heic", "._b.JPG", ".trash/c.jpg", "Thumbs.db", "b.annotated.jpg"]
    for name in names:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "week 2/loop").symlink_to(tmp_path)
    assert find_photos(tmp_path) == [tmp_path / "b.JPG", tmp_path / "week 2/a.Heic"]


def test_a_closed_subfolder_is_named_and_hides_no_other_photo(tmp_path, monkeypatch, caplog):
    (tmp_path / "lost+found").mkdir()
    (tmp_path / "a.jpg").touch()
    scandir = os.scandir

    # Permissions would not stop root, which CI runs as.
    def deny(path):
        if path.endswith("lost+found"):
            raise PermissionError(errno.EACCES, "Permission denied", path)
        return scandir(path)

    monkeypatch.setattr(os, "scandir", deny)
    assert find_photos(tmp_path) == [tmp_path / "a.jpg"]
    assert "lost+found is passed over" in caplog.text
