"""Read a set with a folder for each class and one insect in each picture."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from pydantic import Field

from trapline.settings import Number, Strict, load_settings
from trapline_training.data.labels import DataError, LabelledPhoto, Mark, Shot, tidy
from trapline_training.data.upright import Size
from trapline_training.recipe import CROP_MARGIN, VIEW_ROOM

CROPS_FILE = "crops.toml"
# Where it is not given, a picture is taken to be just what training needs.
PICTURE_MARGIN = CROP_MARGIN * VIEW_ROOM
_PARTS = {"train": "train", "val": "val", "valid": "val", "validation": "val", "test": "test"}
_NOT_CLASSES = {"images", "img", "jpegimages", "photos", *_PARTS}
_MAX_PICTURE_PX = 2_000_000


class _Crops(Strict):
    # A picture's side over its insect's length, for crops from cards.
    margin: Number | None = Field(default=None, ge=1)


def has_class_folders(folder: Path, sizes: dict[Path, Size]) -> bool:
    """Whether a folder with no label files holds classes, and not cards without insects."""
    names = {_place(folder, path)[1] for path in sizes}
    classes = {name for name in names if name and name.lower() not in _NOT_CLASSES}
    if (folder / CROPS_FILE).exists():
        return True
    if np.median([np.prod(size) for size in sizes.values()]) <= _MAX_PICTURE_PX:
        return len(classes) > (None in names)
    if len(classes) > 1:
        raise DataError(
            "it has large photos in several subfolders, and no labels. If the subfolders are "
            f"classes, add an empty {CROPS_FILE}; if the photos are cards with no insects, give "
            "each subfolder by itself"
        )
    return False


def read_classes(folder: Path, sizes: dict[Path, Size]) -> list[LabelledPhoto]:
    """Pictures that are in no class's folder are left out."""
    settings = folder / CROPS_FILE
    margin = load_settings(_Crops, settings if settings.exists() else None).margin
    photos = []
    for path, size in sizes.items():
        part, label = _place(folder, path)
        if label:
            mark = whole_picture(label, size, margin or PICTURE_MARGIN)
            shot = Shot.CROP if margin else Shot.PICTURE
            photos.append(LabelledPhoto(path, (mark,), folder, shot, part))
    return photos


def whole_picture(label: str, size: Sequence[int], margin: float = PICTURE_MARGIN) -> Mark:
    reach = np.array([-1, -1, 1, 1]) / margin
    return Mark(label, (np.tile(size, 2) * (1 + reach) / 2).astype(np.float32))


def _place(folder: Path, path: Path) -> tuple[str | None, str | None]:
    """A picture's part of the split, and its class."""
    above = list(path.relative_to(folder).parts[:-1])
    part = _PARTS[above.pop(0).lower()] if above and above[0].lower() in _PARTS else None
    return part, tidy(above[0]) if above else None
