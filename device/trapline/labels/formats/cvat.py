"""CVAT for images: one XML file for many photos."""

from collections.abc import Iterator
from xml.etree.ElementTree import Element

from trapline.labels.formats.documents import line_of
from trapline.labels.formats.entry import Entry
from trapline.labels.formats.shapes import (
    Points,
    ellipse,
    not_a_box,
    ordered,
    rotated,
    size_of,
    take_rotation,
)
from trapline.labels.formats.values import Real, Record, noting, parse
from trapline.labels.photos import DataError


class _Image(Record):
    name: str


class _Box(Record):
    xtl: Real
    ytl: Real
    xbr: Real
    ybr: Real


class _Ellipse(Record):
    cx: Real
    cy: Real
    rx: Real
    ry: Real


class _Mask(Record):
    left: Real
    top: Real
    width: Real
    height: Real


def read(root: Element, faults: list[str]) -> Iterator[Entry]:
    for part in root:
        with noting(faults, place := line_of(part)):
            if part.tag in ("version", "meta"):
                continue
            if part.tag == "track":
                raise DataError("it holds video tracks; export as 'CVAT for images' instead")
            if part.tag != "image":
                raise DataError(f"<{part.tag}> is not a part of 'CVAT for images'")
            size = size_of(part.get("width"), part.get("height"))
            entry = Entry("CVAT", (parse(_Image, part.attrib).name,), size, place=place)
            for shape in part:
                with entry.shape(line_of(shape)):
                    _add(entry, shape)
            yield entry


def _add(entry: Entry, shape: Element) -> None:
    label, degrees = shape.get("label", ""), take_rotation(dict(shape.attrib))
    said = {name: shape.get(name) for name in ("occluded", "group_id")}
    said |= {one.get("name", ""): one.text for one in shape.findall("attribute")}
    match shape.tag:
        case "box":
            box = parse(_Box, shape.attrib)
            entry.add(label, rotated(ordered(box.xtl, box.ytl, box.xbr, box.ybr), degrees), said)
        case "ellipse":
            oval = parse(_Ellipse, shape.attrib)
            rim = ellipse((oval.cx, oval.cy), (oval.rx, oval.ry))
            entry.add(label, rotated(rim, degrees), said)
        case "polygon" | "polyline":
            pairs = [pair.split(",") for pair in shape.get("points", "").strip("; ").split(";")]
            if any(len(pair) != 2 for pair in pairs):
                raise DataError("points must be written as x,y;x,y with decimal points")
            points = parse(Points, {"points": [value for pair in pairs for value in pair]}).points
            entry.add(label, points, said, outline=shape.tag == "polygon")
        case "mask":
            mask = parse(_Mask, shape.attrib)
            corners = [mask.left, mask.top, mask.left + mask.width, mask.top + mask.height]
            entry.add(label, corners, said)
        case "tag":
            entry.tags.append(label)
        case other:
            raise not_a_box(label, other)
