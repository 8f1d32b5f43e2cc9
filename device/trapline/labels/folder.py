"""Read a labelled folder, and say what is wrong with each file."""

import logging
from collections.abc import Sequence
from pathlib import Path

from trapline.errors import ConfigError, PhotoError
from trapline.files import is_photo, visible_files
from trapline.labels.classes import read_classes
from trapline.labels.findings import Finding, LabelledSet
from trapline.labels.formats.entry import Entry
from trapline.labels.label_files import read_label_files
from trapline.labels.pairing import Album
from trapline.labels.photos import DataError, LabelledPhoto, Mark, Shot, boxes_of
from trapline.labels.upright import Size, is_mostly_off, upright_marks, upright_size
from trapline.vision.boxes import iou

log = logging.getLogger(__name__)

MAX_PHOTOS = 50_000
_SAME_BOX_IOU = 0.8
_VOC_MASKS = ("SegmentationClass", "SegmentationObject")


def read_folder(folder: Path) -> list[LabelledPhoto]:
    """Read a set for training. Raises DataError for a set with problems."""
    photos = checked_photos(folder)
    if photos and photos[0].shot is Shot.BARE_CARD:
        log.warning("%s has no labels: its photos are taken as cards with no insects", folder)
    return photos


def checked_photos(folder: Path) -> list[LabelledPhoto]:
    """Return a set's photos, and log what in it is not used. Raises DataError for problems."""
    found = survey_folder(folder)
    if found.problems:
        file, text = found.problems[0]
        others = len(found.problems) - 1
        more = f" (and {others} more; `trapline data check` lists them)" if others else ""
        raise DataError(f"{file}: {text}{more}")
    for file, text in found.doubts + found.unused:
        log.warning("%s: %s", file, text)
    return found.photos


def read_folders(folders: Sequence[Path]) -> list[LabelledPhoto]:
    return [photo for folder in folders for photo in read_folder(folder)]


def refuse_inside(out: Path, folders: Sequence[Path]) -> None:
    for folder in folders:
        if out.resolve().is_relative_to(folder.resolve()):
            raise ConfigError(
                f"{out} lies in the labelled folder {folder}, which is never written to"
            )


def survey_folder(folder: Path) -> LabelledSet:
    if not folder.is_dir():
        raise DataError(f"{folder} is not a folder")
    files = visible_files(folder)
    paths = [path for path in files if is_photo(path) and path.parent.name not in _VOC_MASKS]
    if len(paths) > MAX_PHOTOS:
        raise DataError(f"{folder} is too large: the limit is {MAX_PHOTOS:,} photos a set")
    found, others = LabelledSet(folder), [path for path in files if not is_photo(path)]
    entries = read_label_files(found, Album(paths), others)
    unreadable = bool(found.problems)
    sizes = _upright_sizes(found, paths)
    # Read as cards, photos with tags and no boxes would teach their insects as background.
    if found.tagged and not (found.boxes or unreadable):
        entries = {}
        found.formats.clear()
    if entries:
        for path in filter(entries.__contains__, sizes):
            _add_card(found, path, sizes[path], entries[path])
    elif not paths:
        found.problems.append(Finding(folder, "it holds no photos"))
    elif not (found.formats or unreadable) and sizes:
        _add_without_label_files(found, sizes, others)
    elif not found.problems:
        found.problems.append(Finding(folder, "its label files label none of its photos"))
    if entries or found.photos:
        labelled = {*entries, *(photo.path for photo in found.photos)}
        missed = [path for path in sizes if path not in labelled]
        found.doubts += [Finding(path, "it has no labels and is not used") for path in missed]
    return found


def _upright_sizes(found: LabelledSet, paths: list[Path]) -> dict[Path, Size]:
    sizes = {}
    for path in paths:
        try:
            sizes[path] = upright_size(path)
        except PhotoError as error:
            found.problems.append(Finding(path, str(error)))
    return sizes


def _add_card(found: LabelledSet, path: Path, size: Size, pairs: list[tuple[Path, Entry]]) -> None:
    claims: dict[str, Path] = {}
    for file, entry in pairs:
        if entry.own_file and (first := claims.setdefault(entry.format, file)) != file:
            text = f"both it and {first} fit {path}; the photo of one is missing"
            found.problems.append(Finding(file, text))
    try:
        marks_by_file, notes = upright_marks(path, [entry for _, entry in pairs])
    except (DataError, PhotoError) as error:
        found.problems.append(Finding(path, str(error)))
        return
    found.notes += [Finding(path, text) for text in notes]
    kept: list[Mark] = []
    given = set()
    for (file, _), marks in zip(pairs, marks_by_file, strict=True):
        # A tool may have saved the same boxes in two formats.
        earlier = boxes_of(kept)
        for mark in marks:
            twins = {kept[i].label for i in (iou(mark.box, earlier) > _SAME_BOX_IOU).nonzero()[0]}
            where = f"{path.name}: {mark.place}: the {mark.label} box {mark.box.round().tolist()}"
            if is_mostly_off(mark, size):
                text = f"{where} is off the photo, which measures {size}, by more than half"
                found.problems.append(Finding(file, text))
            elif mark.label in twins:
                found.boxes[mark.label] -= 1
            elif twins:
                found.problems.append(Finding(file, f"{where} is {min(twins)} in another file"))
            elif (key := (mark.label, *mark.box.round().tolist())) in given:
                found.doubts.append(Finding(file, f"{where} is given again, and is used once"))
            else:
                given.add(key)
                kept.append(mark)
    found.photos.append(LabelledPhoto(path, tuple(kept), found.folder))


def _add_without_label_files(
    found: LabelledSet, sizes: dict[Path, Size], others: list[Path]
) -> None:
    try:
        if pictures := read_classes(found.folder, sizes, others):
            found.photos = pictures
            found.formats.add("folder per class")
            found.boxes.update(photo.marks[0].label for photo in found.photos)
        elif found.tagged:
            raise DataError(
                f"{found.tagged[0].name} labels whole photos and has no boxes; draw boxes, or put "
                "pictures of single insects in a folder for each class"
            )
        elif others:
            # Its labels may be in a format that is not read, and its insects are no background.
            example = (found.unread or others)[0].name
            raise DataError(f"it holds no labels in a known format; {example} is none")
        else:
            found.photos = [LabelledPhoto(p, (), found.folder, Shot.BARE_CARD) for p in sizes]
            found.formats.add("cards with no insects")
    except DataError as error:
        found.problems.append(Finding(found.folder, str(error)))
