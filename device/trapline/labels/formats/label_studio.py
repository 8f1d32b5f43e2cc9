"""Label Studio's JSON: a list of tasks, with coordinates in percent."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np
from pydantic import AliasChoices, Field

from trapline.labels.formats.entry import Entry, says_more
from trapline.labels.formats.shapes import ellipse, not_a_box, rectangle, rotated, size_of
from trapline.labels.formats.values import Real, Record, noting, parse, record_name
from trapline.labels.photos import DataError

_GEOMETRY = ("x", "y", "width", "height", "radiusX", "radiusY", "rotation", "points")
# These are shapes too, and are refused.
_OTHER_GEOMETRY = ("rle", "sequence", "vertices", "imageDataURL")
_CHOICES = ("choices", "taxonomy")


class _Task(Record):
    data: dict[str, Any]
    file_upload: str = ""
    annotations: list[Any] = Field([], validation_alias=AliasChoices("annotations", "completions"))


class _Version(Record):
    result: list[Any] = Field(default_factory=list)
    was_cancelled: bool = False
    ground_truth: bool = False
    updated_at: str = ""


class _Result(Record):
    id: str = ""
    type: str = "an unknown shape"
    from_name: str = ""
    to_name: str = ""
    item_index: int = 0
    value: dict[str, Any] = Field(default_factory=dict)

    def words(self, *endings: str) -> list[str]:
        """List what was chosen or typed. Of a path through a taxonomy, that is its end."""
        given = (value for key, value in self.value.items() if key.endswith(endings))
        each = (one for value in given for one in (value if isinstance(value, list) else [value]))
        return [str(one[-1] if isinstance(one, list) else one) for one in each if one]


class _Placed(Record):
    x: Real
    y: Real
    rotation: Real = 0


class _Box(_Placed):
    width: Real
    height: Real


class _Ellipse(_Placed):
    radiusX: Real
    radiusY: Real


class _Polygon(Record):
    points: list[tuple[Real, Real]]


def read(tasks: list[Any], faults: list[str]) -> Iterator[Entry]:
    for number, fields in enumerate(tasks, 1):
        with noting(faults, place := record_name("task", number, fields)):
            task = parse(_Task, fields)
            entry = Entry("Label Studio", _names(task), place=place)
            versions = [parse(_Version, one) for one in task.annotations]
            versions = [one for one in versions if not one.was_cancelled]
            if len(versions) > 1:
                entry.notes.append(
                    f"it is labelled {len(versions)} times; the ground truth or else the latest "
                    "is used"
                )
            if versions:
                chosen = max(reversed(versions), key=lambda v: (v.ground_truth, v.updated_at))
                _add_all(entry, [parse(_Result, one) for one in chosen.result])
            else:
                entry.is_labelled = False
                entry.notes.append(
                    f"{place} has no finished annotation; cancelled ones, drafts and predictions "
                    "are not used"
                )
            yield entry


def _names(task: _Task) -> tuple[str, ...]:
    links = [task.data["image"]] if "image" in task.data else task.data.values()
    if names := tuple(one for one in (*links, task.file_upload) if one and isinstance(one, str)):
        return names
    raise DataError("it names no photo, or several; give each task one")


def _add_all(entry: Entry, results: list[_Result]) -> None:
    # A region's shape, its label and each of its choices may be separate results of one ID.
    regions: dict[str, list[_Result]] = defaultdict(list)
    for number, result in enumerate(results, 1):
        regions[f"id {result.id}" if result.id else f"result {number}"].append(result)
    drawn = [one for one in results if _geometry(one)]
    if len({(one.to_name, one.item_index) for one in drawn}) > 1:
        raise DataError("its regions are on several photos; give each task one")
    sizes = {size_of(*map(v.others.get, ("original_width", "original_height"))) for v in drawn}
    entry.size = max(filter(None, sizes), default=None)
    entry.relative = entry.size is None
    for name, region in regions.items():
        if not any(map(_geometry, region)):
            for one in region:
                entry.tags += one.words(*_CHOICES, "text", "number", "rating") or [one.type]
            continue
        with entry.shape(f"{entry.place}, region with {name}"):
            _add(entry, region)


def _geometry(result: _Result) -> dict[str, Any]:
    return {key: one for key, one in result.value.items() if key in _GEOMETRY + _OTHER_GEOMETRY}


def _meaning(region: list[_Result]) -> tuple[str, dict[str, str]]:
    """Return a region's label and attributes. A choice is its label if it has no better one."""
    labels = sorted({word for one in region for word in one.words("labels")})
    if len(labels) > 1:
        raise DataError(f"it has the labels {' and '.join(labels)}; give it one")
    label, said = "".join(labels), {}
    choosers = [one for one in region if one.words(*_CHOICES)]
    for one in region:
        words = one.words(*_CHOICES, "text", "number", "rating")
        if one in choosers and len(choosers) == 1 and says_more(words[0], label):
            if len(words) > 1:
                raise DataError(f"it has the choices {' and '.join(words)}; give it one")
            label = words[0]
        elif words:
            said[one.from_name or one.type] = ", ".join(words)
    return label, said


def _add(entry: Entry, region: list[_Result]) -> None:
    label, said = _meaning(region)
    first, *others = filter(_geometry, region)
    value = _geometry(first)
    if any(value.get(key, one) != one for other in others for key, one in _geometry(other).items()):
        raise DataError("two shapes have this id")
    pixels = np.array(entry.size or (1, 1)) / 100
    if "points" in value:
        points = np.reshape(parse(_Polygon, value).points, (-1, 2))
        entry.add(label, points * pixels, said, outline=True)
        return
    placed: _Placed
    if "radiusX" in value:
        placed = oval = parse(_Ellipse, value)
        shape = ellipse((0, 0), (oval.radiusX, oval.radiusY))
    elif "height" in value or first.type.startswith("rectangle"):
        placed = box = parse(_Box, value)
        shape = rectangle(0, 0, box.width, box.height)
    else:
        raise not_a_box(label, first.type)
    if placed.rotation and entry.relative:
        raise DataError("it is turned, which needs original_width and original_height")
    # A box turns about its first corner, and an ellipse about its centre.
    turned = rotated(shape * pixels, placed.rotation, pivot=0)
    entry.add(label, turned + pixels * (placed.x, placed.y), said)
