"""COCO: one JSON file for many photos."""

from collections.abc import Iterable
from typing import Any

from pydantic import Field

from trapline.labels.formats.entry import Entry
from trapline.labels.formats.shapes import Points, rectangle, rotated, size_of, take_rotation
from trapline.labels.formats.values import Real, Record, at, noting, parse, record_name
from trapline.labels.photos import DataError


class _Document(Record):
    images: list[Any]
    categories: list[Any]
    annotations: list[Any]


class _Category(Record):
    id: str
    name: str


class _Image(Record):
    id: str
    file_name: str


class _Annotation(Record):
    image_id: str
    category_id: str
    bbox: list[Real] = Field(default_factory=list)
    segmentation: Any = None
    attributes: dict[str, Any] = Field(default_factory=dict)


def read(fields: dict[str, Any], faults: list[str]) -> Iterable[Entry]:
    document = parse(_Document, fields)
    # Several IDs may share a name, as in Roboflow's exports; they are one class.
    names: dict[str, str] = {}
    for number, one in enumerate(document.categories, 1):
        with noting(faults, record_name("category", number, one)):
            category = parse(_Category, one)
            if (first := names.setdefault(category.id, category.name)) != category.name:
                raise DataError(f"{first} and {category.name} have the same id")
    entries: dict[str, Entry] = {}
    for number, one in enumerate(document.images, 1):
        with noting(faults, place := record_name("image", number, one)):
            image = parse(_Image, one)
            if image.id in entries:
                raise DataError("two images have the same id")
            size = size_of(one.get("width"), one.get("height"))
            entries[image.id] = Entry("COCO", (image.file_name,), size, place=place)
    # An image or a category that has a fault is not reported again for each of its annotations.
    images, categories = _ids(document.images), _ids(document.categories)
    for number, one in enumerate(document.annotations, 1):
        with noting(faults, place := record_name("annotation", number, one)):
            thing = parse(_Annotation, one)
            if entry := entries.get(thing.image_id):
                with entry.shape(place):
                    if thing.category_id in names:
                        _add(entry, names[thing.category_id], thing)
                    elif thing.category_id not in categories:
                        raise DataError(f"no category has the id {thing.category_id}")
            elif thing.image_id not in images:
                raise DataError(f"no image has the id {thing.image_id}")
    return entries.values()


def _ids(records: list[Any]) -> set[str]:
    return {str(one.get("id")) for one in records if isinstance(one, dict)}


def _add(entry: Entry, label: str, thing: _Annotation) -> None:
    said = {k: v for k, v in thing.others.items() if k not in ("id", "area")} | thing.attributes
    is_mask = isinstance(thing.segmentation, dict) and bool(thing.segmentation)
    # CVAT, known by this attribute, calls every mask and ellipse a crowd.
    is_from_cvat = "occluded" in thing.attributes and "iscrowd" not in thing.attributes
    if is_mask and is_from_cvat and said.pop("iscrowd", None):
        entry.unused.append(("iscrowd", "which CVAT sets on every mask"))
    degrees = take_rotation(said)
    if parts := _polygons(thing.segmentation):
        points = [value for part in parts for value in part]
        entry.add(label, points, said, outline=len(parts) == 1)
    elif len(thing.bbox) == 4:
        x, y, width, height = thing.bbox
        if not is_mask and _is_corners(thing.bbox, area := thing.others.get("area")):
            raise DataError(
                f"its area, {area}, shows that bbox {thing.bbox} is two corners; give x, y, width "
                "and height"
            )
        # A mask's box is around the shape as it was turned already.
        box = rotated(rectangle(x, y, x + width, y + height), 0 if is_mask else degrees)
        entry.add(label, box, said)
    else:
        raise DataError(f"bbox has {len(thing.bbox)} numbers, and needs x, y, width and height")


def _is_corners(bbox: list[float], area: Any) -> bool:
    """Tell whether an area fits a bbox as two corners, to a pixel, and clearly not as a size."""
    width, height = bbox[2] - bbox[0], bbox[3] - bbox[1]
    if not isinstance(area, int | float) or min(width, height) <= 1:
        return False
    return (width - 1) * (height - 1) <= area <= (width + 1) * (height + 1) < bbox[2] * bbox[3] / 2


def _polygons(segmentation: Any) -> list[list[float]]:
    if not (segmentation and isinstance(segmentation, list)):
        return []
    given = segmentation if isinstance(segmentation[0], list) else [segmentation]
    with at("segmentation"):
        parts = [parse(Points, {"points": _flat(part)}).points for part in given]
        if any(len(part) % 2 for part in parts):
            raise DataError("a polygon has an odd count of numbers, and needs x, y pairs")
    return parts if sum(map(len, parts)) >= 6 else []


def _flat(part: Any) -> Any:
    is_paired = isinstance(part, list) and all(isinstance(one, list) for one in part)
    return [value for pair in part for value in pair] if is_paired else part
