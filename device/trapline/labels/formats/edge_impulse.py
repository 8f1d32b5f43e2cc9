"""Edge Impulse: `bounding_boxes.labels` and `info.labels`, each for many photos."""

from collections.abc import Iterator
from typing import Any

from pydantic import Field

from trapline.labels.formats.entry import Entry
from trapline.labels.formats.shapes import rectangle, rotated, take_rotation
from trapline.labels.formats.values import Real, Record, noting, parse, record_name


class _Document(Record):
    boundingBoxes: dict[str, Any] = Field(default_factory=dict)
    files: list[Any] = Field(default_factory=list)


class _File(Record):
    path: str
    label: Any = None
    boundingBoxes: list[Any] | None = None


class _Box(Record):
    label: str = ""
    x: Real
    y: Real
    width: Real
    height: Real


def read(fields: dict[str, Any], faults: list[str]) -> Iterator[Entry]:
    document = parse(_Document, fields)
    by_name = [{"path": k, "boundingBoxes": v} for k, v in document.boundingBoxes.items()]
    for number, one in enumerate([*document.files, *by_name], 1):
        with noting(faults, place := record_name("file", number, one)):
            yield _entry(parse(_File, one), place)


def _entry(file: _File, place: str) -> Entry:
    entry = Entry("Edge Impulse", (file.path,), place=place)
    entry.is_labelled = file.boundingBoxes is not None
    # Beside boxes, the photo's label only lists theirs.
    tag = file.label.get("label") if isinstance(file.label, dict) else file.label
    if tag and not file.boundingBoxes:
        entry.tags.append(str(tag))
    for row, given in enumerate(file.boundingBoxes or (), 1):
        with entry.shape(f"{place}, box {row}"):
            box = parse(_Box, given)
            corners = rectangle(box.x, box.y, box.x + box.width, box.y + box.height)
            said = dict(box.others)
            entry.add(box.label, rotated(corners, take_rotation(said)), said)
    return entry
