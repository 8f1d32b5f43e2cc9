"""Bring a photo's labels into the pixels of the upright photo.

Some tools draw on the stored pixels and ignore the EXIF rotation, and few say which they did.
"""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from trapline.labels.formats.entry import Entry
from trapline.labels.photos import DataError, Mark
from trapline.vision.boxes import bounds
from trapline.vision.photo import open_photo, read_photo, turn_of
from trapline.vision.turn import Turn

Size = tuple[int, int]
# Boxes on insects hold at least this many times the contrast of the same boxes on bare card.
_CLEAR_CONTRAST = 1.5


def _stored_size_and_turn(path: Path) -> tuple[Size, Turn]:
    with open_photo(path) as image:
        # Pillow reports a TIFF's size already turned, and every other format's as stored.
        turn = turn_of(image)
        return image.size[::-1] if turn.swap and image.format == "TIFF" else image.size, turn


def upright_size(path: Path) -> Size:
    stored, turn = _stored_size_and_turn(path)
    return stored[::-1] if turn.swap else stored


def upright_marks(path: Path, entries: Sequence[Entry]) -> tuple[list[list[Mark]], list[str]]:
    """Return each entry's marks, and notes on what had to be worked out."""
    stored, turn = _stored_size_and_turn(path)
    upright = stored[::-1] if turn.swap else stored
    notes = []
    for entry in entries:
        if entry.size is None or entry.size in (stored, upright):
            continue
        if _overflows(entry.marks, entry.size):
            notes.append(f"its boxes lie beyond the recorded size {entry.size}, which is ignored")
        elif entry.marks:
            raise DataError(f"it measures {upright}, but its labels were drawn at {entry.size}")

    as_shown = [_placed(entry, upright, Turn()) for entry in entries]
    as_stored = [_placed(entry, stored, turn) for entry in entries]
    # A file's own size decides for it, and one without goes with the others.
    by_size = {stored: True, upright: False} if stored != upright else {}
    told = [by_size.get(entry.size) if entry.size else None for entry in entries]
    turned = next((one for one in told if one is not None), None)
    if turned is None:
        is_doubtful = turn != Turn() and any(as_shown)
        turned = is_doubtful and _drawn_on_stored(path, _flat(as_shown), _flat(as_stored), notes)
    each = [turned if one is None else one for one in told]
    if any(each) and any(as_shown):
        notes.append("its boxes were drawn before the EXIF rotation, and are turned with it")
    return [(as_stored if one else as_shown)[row] for row, one in enumerate(each)], notes


def is_mostly_off(mark: Mark, size: Size) -> bool:
    """Tell whether over half of a box's width, or of its height, lies beyond the photo's edges."""
    corners = mark.box.reshape(2, 2)
    return bool((2 * np.ptp(corners.clip(0, size), axis=0) < np.ptp(corners, axis=0)).any())


def _is_off(mark: Mark, size: Size) -> bool:
    return bool((mark.box[:2] >= size).any() or (mark.box[2:] <= 0).any())


def _overflows(marks: Sequence[Mark], size: Size) -> bool:
    return any(_is_off(mark, (max(size), max(size))) for mark in marks)


def _flat(marks: list[list[Mark]]) -> list[Mark]:
    return [mark for each in marks for mark in each]


def _placed(entry: Entry, size: Size, turn: Turn) -> list[Mark]:
    scale = np.array(size if entry.relative else (1, 1), np.float32)
    return [
        Mark(
            mark.label,
            bounds(turn.points(mark.box.reshape(2, 2) * scale, size)),
            None if mark.outline is None else turn.points(mark.outline * scale, size),
            mark.place,
        )
        for mark in entry.marks
    ]


def _drawn_on_stored(path: Path, shown: list[Mark], stored: list[Mark], notes: list[str]) -> bool:
    pixels = read_photo(path)

    def contrast(marks: list[Mark]) -> float:
        if any(_is_off(mark, pixels.shape[1::-1]) for mark in marks):
            return -1
        corners = (np.round(mark.box).astype(int).clip(0) for mark in marks)
        patches = (
            pixels[top : bottom + 1, left : right + 1] for left, top, right, bottom in corners
        )
        return float(np.median([cv2.meanStdDev(p)[1].max() if p.size else 0 for p in patches]))

    first, second = contrast(shown), contrast(stored)
    if max(first, second) < _CLEAR_CONTRAST * min(first, second):
        notes.append(
            "it has an EXIF rotation, and its boxes fit about as well without it; they are taken "
            "as drawn on the upright photo, so look at them on the contact sheet"
        )
    return second > max(_CLEAR_CONTRAST * first, 0)
