"""JPEGs as cheap cameras write them are read, and no quirk hides damage."""

import re

import cv2
import numpy as np
import pytest
import simplejpeg
from hypothesis import given
from hypothesis import strategies as st

from trapline import PhotoError
from trapline.vision.photo import read_photo

END, SCAN, TABLE = b"\xff\xd9", b"\xff\xda", b"\xff\xdb"
CODINGS = {
    "baseline": [],
    "restarts": [cv2.IMWRITE_JPEG_RST_INTERVAL, 7],
    "progressive": [cv2.IMWRITE_JPEG_PROGRESSIVE, 1],
}


def before(marker, stray):
    def add(jpeg):
        head, found, tail = jpeg.rpartition(marker)
        return head + stray + found + tail if found else jpeg

    return add


def without_huffman_tables(jpeg):
    return re.sub(rb"(?s)\xff\xc4.*?(?=\xff[\xda\xdd])", b"", jpeg, count=1)


def with_zeroed_scan_fields(jpeg):
    at = jpeg.index(SCAN) + 11
    return jpeg[:at] + bytes(3) + jpeg[at + 3 :]


QUIRKS = {
    "zeros before the end": before(END, bytes(258)),
    "a sector of 0x55 before the end": before(END, b"\x55" * 4099),
    "a pattern before the end": before(END, b"\xde\xad\xbe\xef" * 100),
    "fill bytes before the end": before(END, b"\xff" * 300),
    "a few stray bytes before the end": before(END, bytes(range(1, 30))),
    "zeros after the end": lambda jpeg: jpeg + bytes(9000),
    "stray bytes after the start": lambda jpeg: jpeg[:2] + bytes(3) + jpeg[2:],
    "stray bytes between segments": before(TABLE, bytes(range(200))),
    "zeros before a scan": before(SCAN, bytes(300)),
    "an odd JFIF revision": lambda jpeg: jpeg.replace(b"JFIF\0\1", b"JFIF\0\2", 1),
    "a broken colour profile": before(TABLE, b"\xff\xe2\0\x12ICC_PROFILE\0\0\0ab"),
}
SEQUENTIAL_QUIRKS = {
    "no Huffman tables": without_huffman_tables,
    "zeroed scan fields": with_zeroed_scan_fields,
    "no end marker": lambda jpeg: b"".join(jpeg.rsplit(END, 1)),
    "padded restarts": lambda jpeg: re.sub(rb"(?=\xff[\xd0-\xd7])", bytes(11), jpeg),
}
ALL_QUIRKS = QUIRKS | SEQUENTIAL_QUIRKS
CASES = [
    (coding, quirk)
    for coding in CODINGS
    for quirk in (QUIRKS if coding == "progressive" else ALL_QUIRKS)
]


@pytest.fixture(scope="module")
def jpegs(card):
    pixels = card.pixels[:300, :410]
    return {name: cv2.imencode(".jpg", pixels, how)[1].tobytes() for name, how in CODINGS.items()}


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("jpeg") / "a.jpg"
    return lambda jpeg: path.write_bytes(jpeg) and read_photo(path)


@pytest.mark.parametrize(("coding", "quirk"), CASES)
def test_a_whole_jpeg_gives_the_pixels_of_the_clean_one(jpegs, read, coding, quirk):
    assert np.array_equal(read(ALL_QUIRKS[quirk](jpegs[coding])), read(jpegs[coding]))


@pytest.mark.parametrize(("coding", "quirk"), CASES)
def test_no_quirk_hides_damage(jpegs, read, coding, quirk):
    jpeg = jpegs[coding]
    half = len(jpeg) // 2
    for damaged in (
        jpeg[:half],
        jpeg[:half] + END,
        jpeg[:half] + bytes(10 * half) + END,
        jpeg[:half] + bytes(4096) + jpeg[half + 4096 :],
        jpeg[:half] + jpeg[half + 4096 :],
    ):
        with pytest.raises(PhotoError, match="truncated"):
            read(ALL_QUIRKS[quirk](damaged))


@given(st.floats(0.05, 0.99), st.sampled_from(CASES), st.integers(0, 255), st.booleans())
def test_a_cut_jpeg_is_refused_however_it_is_filled_up(jpegs, read, kept, case, filler, has_end):
    jpeg = jpegs[case[0]]
    cut = jpeg[: int(kept * len(jpeg))] + bytes([filler]) * len(jpeg) + END * has_end
    with pytest.raises(PhotoError, match="truncated"):
        read(ALL_QUIRKS[case[1]](cut))


def test_a_plain_end_is_not_taken_for_padding(read):
    jpeg = cv2.imencode(".jpg", np.zeros((300, 400, 3), np.uint8))[1].tobytes()
    for quirk in ("an odd JFIF revision", "zeros before the end"):
        assert not read(QUIRKS[quirk](jpeg)).any()


def test_a_progressive_jpeg_that_is_cut_between_scans_is_refused(jpegs, read):
    with pytest.raises(PhotoError, match="truncated"):
        read(jpegs["progressive"].rpartition(b"\xff\xc4")[0])


def test_an_ordinary_jpeg_is_decoded_once(jpegs, read, monkeypatch):
    calls, decode = [], simplejpeg.decode_jpeg
    monkeypatch.setattr(
        simplejpeg, "decode_jpeg", lambda *data, **how: calls.append(1) or decode(*data, **how)
    )
    read(jpegs["baseline"])
    assert calls == [1]
