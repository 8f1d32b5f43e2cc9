"""Turn labelled folders into examples, boxed as the detector will box them when it counts."""

import hashlib
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from tqdm import tqdm

from trapline.arrays import Boxes, Floats, Pixels
from trapline.bundle import MAX_LABEL_CHARS, Species
from trapline.errors import ConfigError
from trapline.labels.classes import CROPS_FILE
from trapline.labels.folder import checked_photos
from trapline.labels.photos import CROWD, DataError, LabelledPhoto, Shot, boxes_of, match_by_centre
from trapline.labels.species import (
    plain_spelling,
    species_files,
    species_rows,
)
from trapline.labels.unsorted import UNSORTED, complete_photos
from trapline.text import printable
from trapline.vision.boxes import areas, centres, intersection, iou, lengths
from trapline.vision.counter import find_insects
from trapline.vision.model import Model
from trapline.vision.results import DEBRIS
from trapline.vision.scale import on_grid
from trapline.vision.teaching.examples import Example
from trapline.vision.teaching.features import WIDTH, describe_pictures, is_whole, picture_of

# What a label means where no species table says, in its plain spelling.
_ROLES = {
    **dict.fromkeys(("insect", "other", "others", "otherinsect", "otherinsects"), "other"),
    **dict.fromkeys((DEBRIS, "dirt", "notaninsect"), "debris"),
    **dict.fromkeys(("unsure", "unsorted", CROWD), "unsure"),
}
# A find takes a drawn box's place from this overlap. One with this much inside a box is a part.
_SAME_IOU, _PART = 0.3, 0.25
# A picture of one insect is searched at this size, and within this share of it from its middle.
_SEARCH_PX, _OFF_CENTRE = 96, 0.25

# A species, or else the role of a label that is none: other, debris or unsure.
_Meaning = Species | str


@dataclass
class Gathered:
    examples: list[Example] = field(default_factory=list)
    # The features of what has no name: unsure, unsorted, or on photos with no labels.
    unnamed: list[Floats] = field(default_factory=lambda: [np.zeros((0, WIDTH), np.float32)])
    # By the plain spelling of their labels.
    species: dict[str, Species] = field(default_factory=dict)
    # Where each example's picture is from, for messages.
    sources: dict[bytes, str] = field(default_factory=dict)


def gather_examples(folders: Sequence[Path], model: Model) -> Gathered:
    """Read every folder before the first photo is searched, so that a fault is told at once."""
    for folder in folders:
        _check_level(folder)
    sets = [(checked_photos(folder), _table(folder)) for folder in dict.fromkeys(folders)]
    photos = [(photo, table) for photos, table in sets for photo in photos]
    meanings = (_meaning(mark.label, table, {}) for photo, table in photos for mark in photo.marks)
    if not any(isinstance(one, Species) for one in meanings):
        raise DataError(
            "no insect in the data has a species' name. To begin from photos alone, run "
            "`trapline count PHOTOS --crops DIR`, and sort the pictures in DIR into folders"
        )
    return gather_photos(photos, model)


def gather_photos(
    photos: Sequence[tuple[LabelledPhoto, dict[str, _Meaning]]], model: Model
) -> Gathered:
    """Each photo comes with what its folder's species table says."""
    known = (*model.manifest.species, *model.manifest.taught_species)
    gathered = Gathered(species={plain_spelling(one.label): one for one in known})
    complete = complete_photos(photo.path for photo, table in photos if UNSORTED in table)
    for photo, table in tqdm(photos, unit="photo", leave=False, disable=len(photos) < 2 or None):
        meanings = [_meaning(mark.label, table, gathered.species) for mark in photo.marks]
        _add_photo(gathered, photo, meanings, model, photo.path in complete)
    return gathered


def _check_level(path: Path) -> None:
    if path.is_file():
        raise DataError(f"{path} is a file; give the folder that holds it and the photos")
    if (path.parent / CROPS_FILE).is_file():
        raise DataError(f"{path} is one class of a set; give {path.parent}, which holds them all")


def _table(folder: Path) -> dict[str, _Meaning]:
    table: dict[str, _Meaning] = {}
    for path in species_files([folder]):
        try:
            table |= {label: species or role for label, role, species in species_rows(path)}
        except DataError as error:
            raise ConfigError(f"{path}: {error}") from error
    return table


def _meaning(label: str, table: dict[str, _Meaning], species: dict[str, Species]) -> _Meaning:
    """Say what a label stands for, and add it to `species`. The first spelling holds."""
    if label not in table and len(label) > MAX_LABEL_CHARS:
        raise DataError(f"the label {label!r} is longer than {MAX_LABEL_CHARS} characters")
    meaning = table.get(label) or _ROLES.get(plain_spelling(label)) or Species(label=label)
    if isinstance(meaning, str):
        return meaning
    if (key := plain_spelling(meaning.label)) == DEBRIS:
        return "debris"
    said = meaning.model_dump(exclude_defaults=True, exclude={"label"})
    species[key] = species.get(key, meaning).model_copy(update=said)
    return species[key]


def _add_photo(
    gathered: Gathered, photo: LabelledPhoto, meanings: list[_Meaning], model: Model, is_all: bool
) -> None:
    """`is_all` says of a picture that all the others from its photo are in the data too."""
    pixels, boxes = photo.read(), boxes_of(photo.marks)
    missed, free = np.zeros(len(boxes), bool), np.zeros((0, 4))
    if photo.shot is Shot.PICTURE:
        boxes[0] = _box_in_picture(pixels, boxes[0], model)
    elif photo.is_card:
        quality, found = find_insects(model, pixels)
        if is_all := quality in ("ok", "no_colour"):
            free = _unboxed(found, boxes)
            missed = ~np.isin(np.arange(len(boxes)), partner := match_by_centre(found, boxes))
            for box, row in zip(found[partner >= 0], partner[partner >= 0], strict=True):
                if iou(box, boxes[row]) >= _SAME_IOU:
                    boxes[row] = box
    every = np.concatenate([boxes, free])
    rows = np.flatnonzero(is_whole(every, pixels) | (not photo.is_card)).tolist()
    pictures = [picture_of(pixels, every[row]) for row in rows]
    # The bundle goes to other machines, and a group may be a path on this one.
    group = hashlib.sha256(os.fsencode(photo.group)).hexdigest()[:12]
    for row, picture, features in zip(rows, pictures, describe_pictures(pictures), strict=True):
        unboxed = row >= len(boxes) or (is_all and photo.marks[row].label == UNSORTED)
        meaning = "other" if unboxed else meanings[row]
        if meaning == "unsure" or photo.shot is Shot.BARE_CARD:
            gathered.unnamed.append(features[None])
            continue
        label = meaning.label if isinstance(meaning, Species) else {"debris": DEBRIS}.get(meaning)
        flags = {"unboxed": unboxed, "missed": not unboxed and bool(missed[row])}
        gathered.examples.append(
            Example(label, features, picture, group, whole_photo=is_all, **flags)
        )
        place = f" at {every[row].round().astype(int).tolist()}" if photo.is_card else ""
        gathered.sources[picture] = printable(photo.path) + place


def _unboxed(found: Boxes, drawn: Boxes) -> Boxes:
    smaller = np.minimum(areas(found)[:, None], areas(drawn)[None])
    return found[~(intersection(found[:, None], drawn[None]) > _PART * smaller).any(axis=1)]


def _box_in_picture(pixels: Pixels, assumed: Boxes, model: Model) -> Boxes:
    """Find the insect in a picture, which people cut with any amount of card around it."""
    height, width = pixels.shape[:2]
    scan = on_grid(pixels, _SEARCH_PX / max(height, width))
    boxes, scores = model.detect(scan, (width, height))
    central = np.linalg.norm(centres(boxes) / (width, height) - 0.5, axis=1) < _OFF_CENTRE
    return boxes[np.argmax(central * scores * lengths(boxes))] if central.any() else assumed
