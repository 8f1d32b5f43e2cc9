"""Pair a folder's photos with their labels."""

import logging
import unicodedata
from collections import defaultdict
from pathlib import Path

from trapline.arrays import Floats
from trapline.errors import PhotoError
from trapline.files import is_photo, visible_files
from trapline.vision.boxes import bounds
from trapline.vision.photo import open_photo, turn_of
from trapline_training.data.formats import Entry, read_label_file
from trapline_training.data.labels import DataError, LabelledPhoto, Mark

log = logging.getLogger(__name__)


def read_folder(folder: Path) -> list[LabelledPhoto]:
    """Read a labelled set. A folder of nothing but photos is a set of cards with no insects."""
    if not folder.is_dir():
        raise DataError(f"{folder} is not a folder")
    files = visible_files(folder)
    photos = [path for path in files if is_photo(path)]
    if not photos:
        raise DataError(f"{folder} holds no photos")
    others = [path for path in files if not is_photo(path)]
    if not others:
        log.warning("%s has no labels: its photos are learned as cards with no insects", folder)
        return [LabelledPhoto(path, (), folder) for path in photos]

    by_stem = defaultdict(list)
    for path in photos:
        by_stem[_key(path.stem)].append(path)
    entries = defaultdict(list)
    for label_file in others:
        for entry in read_label_file(label_file):
            paths = by_stem[_key(entry.stem)]
            if len(paths) != 1:
                raise DataError(
                    f"{label_file} labels {entry.stem!r}, "
                    f"but {folder} holds {len(paths)} photos of that name"
                )
            entries[paths[0]].append(entry)
    if not entries:
        raise DataError(f"{folder} holds no Pascal VOC, COCO or CSV labels")
    for path in photos:
        if path not in entries:
            log.warning("%s has no labels and is not used", path)
    return [
        LabelledPhoto(path, _upright_marks(path, entries[path]), folder) for path in sorted(entries)
    ]


def _key(stem: str) -> str:
    return unicodedata.normalize("NFC", stem)


def _upright_marks(path: Path, entries: list[Entry]) -> tuple[Mark, ...]:
    """Some tools ignore EXIF rotation; the size that they recorded gives them away."""
    try:
        with open_photo(path) as image:
            # Pillow reports a TIFF's size already turned, and every other format's as stored.
            turn = turn_of(image)
            stored = image.size[::-1] if turn.swap and image.format == "TIFF" else image.size
    except PhotoError as error:
        raise DataError(f"{path}: {error}") from error
    upright = stored[::-1] if turn.swap else stored
    declared = next((entry.size for entry in entries if entry.size), upright)
    if declared not in (stored, upright):
        raise DataError(f"{path} measures {upright}, but its labels were drawn at {declared}")

    def to_upright(points: Floats) -> Floats:
        return points if declared == upright else turn.points(points, stored)

    marks = []
    for mark in (mark for entry in entries for mark in entry.marks):
        box = bounds(to_upright(mark.box.reshape(2, 2)))
        if (box[:2] >= upright).any() or (box[2:] <= 0).any():
            raise DataError(f"{path}: the {mark.label} box {mark.box.tolist()} is off the photo")
        outline = None if mark.outline is None else to_upright(mark.outline)
        marks.append(Mark(mark.label, box, outline))
    return tuple(marks)
