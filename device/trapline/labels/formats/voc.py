"""Pascal VOC: an XML file a photo."""

import math
from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element

from trapline.labels.formats.documents import line_of, texts_of
from trapline.labels.formats.entry import Entry, is_set
from trapline.labels.formats.shapes import (
    Corners,
    Points,
    rectangle,
    rotated,
    size_of,
    take_rotation,
)
from trapline.labels.formats.values import Real, Record, parse
from trapline.labels.photos import DataError

# LabelImg sets `truncated` by itself, and the others describe the record and not the insect.
_NOT_ATTRIBUTES = ("name", "type", "id", "truncated")


class _TurnedBox(Record):
    """roLabelImg's box, whose angle is in radians."""

    cx: Real
    cy: Real
    w: Real
    h: Real
    angle: Real


def read(path: Path, root: Element) -> Iterator[Entry]:
    # <filename> is often stale or a placeholder.
    entry = Entry("Pascal VOC", (str(path),), own_file=True)
    if (size := root.find("size")) is not None:
        with entry.shape(line_of(size)):
            entry.size = size_of(*map(texts_of(size).get, ("width", "height")))
    for thing in root.iter("object"):
        with entry.shape(line_of(thing)):
            _add(entry, thing)
    yield entry


def _add(entry: Entry, thing: Element) -> None:
    label = thing.findtext("name", "")
    said = {tag: text for tag, text in texts_of(thing).items() if tag not in _NOT_ATTRIBUTES}
    for attribute in map(texts_of, thing.findall("attributes/attribute")):
        said[attribute.get("name", "")] = attribute.get("value", "")
    entry.unused += [("part", part.findtext("name", "")) for part in thing.findall("part")]
    if is_set(said.pop("deleted", "")):
        entry.unused.append(("deleted shapes", label))
        return
    boxes = thing.findall("bndbox")
    if len(boxes) > 1:
        raise DataError(f"the {label} object has {len(boxes)} boxes; give each its own <object>")
    if (turned := thing.find("robndbox")) is not None:
        box = parse(_TurnedBox, texts_of(turned))
        corners = rectangle(-box.w, -box.h, box.w, box.h) / 2 + (box.cx, box.cy)
        entry.add(label, rotated(corners, math.degrees(box.angle)), said)
    elif (polygon := thing.find("polygon")) is not None and len(polygon):
        # Roboflow writes <x1> and <y1>, and the web's LabelMe <x> and <y> in each <pt>.
        xs, ys = ([one.text for one in polygon.iter() if one.tag[0] == axis] for axis in "xy")
        if len(xs) != len(ys):
            raise DataError(f"the {label} polygon has {len(xs)} x values and {len(ys)} y values")
        values = [value for pair in zip(xs, ys, strict=True) for value in pair]
        entry.add(label, parse(Points, {"points": values}).points, said, outline=True)
    elif boxes:
        upright = parse(Corners, texts_of(boxes[0]))
        said |= upright.others
        entry.add(label, rotated(upright.points(), take_rotation(said)), said)
    else:
        raise DataError(f"the {label} object has no <bndbox>; draw a box or a polygon")
