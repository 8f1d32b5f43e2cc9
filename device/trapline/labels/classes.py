"""Read a set with a folder for each class and one insect in each picture."""

from collections.abc import Sequence
from os.path import commonpath
from pathlib import Path

import numpy as np
from pydantic import Field

from trapline.labels.photos import DataError, LabelledPhoto, Mark, Shot, tidy
from trapline.labels.upright import Size
from trapline.settings import Number, Strict, load_settings

CROPS_FILE = "crops.toml"
# Where it is not given, a picture is taken to be just what training needs: the classifier's
# margin, and room for its views to zoom.
PICTURE_MARGIN = 1.2 * 1.15
_PARTS = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validation"), "val"),
    **dict.fromkeys(("test", "testing"), "test"),
}
_NOT_CLASSES = {"images", "img", "jpegimages", "photos", "cards"}
_MAX_PICTURE_PX = 2_000_000

# A picture's part of the split, and the folders below that.
_Place = tuple[str | None, list[str]]


class _Crops(Strict):
    # A picture's side over its insect's length, for crops from cards.
    margin: Number | None = Field(default=None, ge=1)


def read_classes(folder: Path, sizes: dict[Path, Size], others: list[Path]) -> list[LabelledPhoto]:
    """Nothing, if the photos may be cards. Pictures in no class's folder are left out."""
    root = Path(commonpath([path.parent for path in sizes]))
    # One class, or else the folders that an archive wraps a set in.
    if root != folder and all(path.parent == root for path in sizes):
        root = root.parent
    places = {path: _place(root, path) for path in sizes}
    settings = next((path for path in others if path.name == CROPS_FILE), None)
    if not (settings or _plainly_classes(list(places.values()), list(sizes.values()), others)):
        return []
    margin, photos = load_settings(_Crops, settings).margin, []
    for path, (part, folders) in places.items():
        if folders:
            mark = whole_picture(tidy(folders[0]), sizes[path], margin or PICTURE_MARGIN)
            shot = Shot.CROP if margin else Shot.PICTURE
            photos.append(LabelledPhoto(path, (mark,), folder, shot, part))
    return photos


def _plainly_classes(places: list[_Place], sizes: list[Size], others: list[Path]) -> bool:
    classes = {below[0] for _, below in places if below and below[0].lower() not in _NOT_CLASSES}
    is_large = np.median(np.prod(sizes, axis=1)) > _MAX_PICTURE_PX
    if len(classes) <= (is_large or not all(below for _, below in places)):
        return False
    if unread := [path.name for path in others if path.suffix.lower() in (".json", ".xml")]:
        doubt = f"{unread[0]} is in no known label format"
    elif is_large:
        doubt = "the photos are large; give each folder of cards with no insects by itself"
    elif any(len(below) > 1 for _, below in places):
        doubt = "they have subfolders of their own"
    else:
        return True
    raise DataError(
        f"it is not clear that folders such as {min(classes)!r} are classes, since {doubt}. If "
        f"they are, add an empty {CROPS_FILE}"
    )


def whole_picture(label: str, size: Sequence[int], margin: float = PICTURE_MARGIN) -> Mark:
    reach = np.array([-1, -1, 1, 1]) / margin
    return Mark(label, (np.tile(size, 2) * (1 + reach) / 2).astype(np.float32))


def _place(root: Path, path: Path) -> _Place:
    above = list(path.relative_to(root).parts[:-1])
    part = _PARTS[above.pop(0).lower()] if above and above[0].lower() in _PARTS else None
    return part, above
