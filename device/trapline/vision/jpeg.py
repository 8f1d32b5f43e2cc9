"""Tell a JPEG that is whole but carelessly written from one that has lost pixels.

libjpeg reports only its first complaint, and a harmless one would hide the damage behind it. So a
file that draws a complaint is rewritten without its quirks, and decoded again.
"""

import math
import re
from collections.abc import Iterator
from contextlib import suppress

import numpy as np
import simplejpeg

from trapline.arrays import Pixels

START, _END = b"\xff\xd8", b"\xff\xd9"
_BASELINE, _EXTENDED, _SCAN, _RESTART_INTERVAL = 0xC0, 0xC1, 0xDA, 0xDD
_JFIF, _COLOUR_PROFILE, _ADOBE = 0xE0, 0xE2, 0xEE
_MARKER = re.compile(rb"\xff[\xc0-\xcf\xd9-\xfe]")
_RESTART = re.compile(rb"\xff[\xd0-\xd7]")
# Pixels were made up, or so much is left over that the decoder must have lost its place.
_LOST_PIXELS = re.compile(r"premature end|bad \w+ code|instead of RST|\d{3} extraneous", re.I)
_PADDED_RESTART = re.compile(r"extraneous bytes before marker 0xd[0-7]")
# Padding repeats one, two or four bytes. Anything else may be the rest of a damaged picture.
_PADDING = re.compile(rb"(.{4})(\1*)", re.DOTALL)
_LOST_SECTOR = bytes(512)


def decode_jpeg(data: bytes, shrink: int = 1) -> Pixels | None:
    """Decode strictly, as Pillow and OpenCV fill lost data with grey.

    Raises ValueError if pixels are lost. Returns None if it is left to a lenient decoder.
    A `shrink` of 2 decodes at half the width and height, rounded up.
    """
    with suppress(ValueError):
        return _strictly(data, shrink)
    # The plain end of a picture can look like padding, so at first that stays.
    with suppress(ValueError):
        return _strictly(without_quirks(data), shrink)
    data = without_quirks(data, mend_ends=True)
    try:
        return _strictly(data, shrink)
    except ValueError as error:
        if _LOST_PIXELS.search(str(error)):
            raise
        if _PADDED_RESTART.search(str(error)):
            _check_restarts(data)
        return None


def without_quirks(data: bytes, mend_ends: bool = False) -> bytes:
    """Return the same picture without stray bytes, and with its headers put right.

    `mend_ends` also takes the padding off each scan, and adds an end marker that is missing.
    """
    parts, is_sequential = [START], False
    for kind, segment, following in _segments(data):
        is_sequential |= kind in (_BASELINE, _EXTENDED)
        if kind == _SCAN:
            # A sequential scan has no use for its last three fields, and some cameras zero them.
            parts.append(segment[:-3] + b"\x00\x3f\x00" if is_sequential else segment)
            parts.append(_unpadded(following) if mend_ends else following)
        elif kind == _JFIF and segment[4:9] == b"JFIF\0":
            parts.append(segment[:9] + b"\x01" + segment[10:])
        elif kind == _COLOUR_PROFILE or (kind == _ADOBE and segment[15:16] > b"\x02"):
            # libjpeg applies no profile, and no colour transform that it does not know.
            continue
        else:
            parts.append(segment)
    # A progressive JPEG that is cut between two scans shows it only by its missing end marker.
    if mend_ends and is_sequential and parts[-1] != _END:
        parts.append(_END)
    return b"".join(parts)


def _strictly(data: bytes, shrink: int) -> Pixels:
    height, width = (math.ceil(side / shrink) for side in simplejpeg.decode_jpeg_header(data)[:2])
    # NumPy asks the system for huge pages, which saves a fifth of a large photo's time.
    buffer = np.empty(height * width * 3, np.uint8)
    return simplejpeg.decode_jpeg(
        data, "BGR", min_height=height, min_width=width, buffer=buffer, strict=True
    )


def _unpadded(scan: bytes) -> bytes:
    """Leave four bytes of the padding, since the picture's last ones may happen to equal it."""
    scan = scan.rstrip(b"\xff")
    padding = _PADDING.match(scan[::-1])
    return scan[: len(scan) - len(padding[2])] if padding else scan


def _segments(data: bytes) -> Iterator[tuple[int, bytes, bytes]]:
    """Yield each segment's kind, its bytes, and the bytes between it and the next one."""
    marker = _MARKER.search(data)
    while marker and marker[0] != _END:
        start = marker.start()
        end = start + 2 + int.from_bytes(data[start + 2 : start + 4], "big")
        marker = _MARKER.search(data, end)
        yield data[start + 1], data[start:end], data[end : marker.start() if marker else None]
    if marker:
        yield _END[1], _END, b""


def _check_restarts(data: bytes) -> None:
    """Raise ValueError if a part is missing, which libjpeg does not say after a padded one."""
    blocks = interval = 0
    for kind, segment, following in _segments(data):
        if kind in (_BASELINE, _EXTENDED):
            height, width = (int.from_bytes(segment[at : at + 2], "big") for at in (5, 7))
            across, down = divmod(max(segment[11::3]), 16) if segment[9] > 1 else (1, 1)
            blocks = math.ceil(width / (8 * across)) * math.ceil(height / (8 * down))
        elif kind == _RESTART_INTERVAL:
            interval = int.from_bytes(segment[4:], "big")
        elif kind == _SCAN and interval:
            parts = len(_RESTART.findall(following)) + 1
            if parts != math.ceil(blocks / interval) or _LOST_SECTOR in following:
                raise ValueError("a part of the picture is missing")
