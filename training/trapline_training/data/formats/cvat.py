"""CVAT for images: one XML file for many photos."""

from collections.abc import Iterator
from xml.etree.ElementTree import Element

from trapline_training.data.formats.entry import Entry, ellipse, rectangle, rotated, size_of


def read(root: Element) -> Iterator[Entry]:
    if root.find("track") is not None:
        raise ValueError("it holds video tracks; export as 'CVAT for images' instead")
    for image in root.findall("image"):
        size = size_of(image.get("width"), image.get("height"))
        entry = Entry("CVAT", (image.attrib["name"],), size)
        for shape in image:
            _add(entry, shape)
        yield entry


def _add(entry: Entry, shape: Element) -> None:
    def numbers(*names: str) -> list[float]:
        return [float(shape.attrib[name]) for name in names]

    label, degrees = shape.get("label"), float(shape.get("rotation", 0))
    match shape.tag:
        case "box":
            entry.add(label, rotated(rectangle(*numbers("xtl", "ytl", "xbr", "ybr")), degrees))
        case "ellipse":
            entry.add(label, rotated(ellipse(numbers("cx", "cy"), numbers("rx", "ry")), degrees))
        case "polygon" | "polyline":
            points = shape.attrib["points"].replace(";", ",").split(",")
            entry.add(label, points, outline=shape.tag == "polygon")
        case "mask":
            left, top, width, height = numbers("left", "top", "width", "height")
            entry.add(label, [left, top, left + width, top + height])
        case "tag":
            entry.notes.append(f"the tag {label} on the whole photo is not used")
        case other:
            entry.faults.append(f"{label} is drawn as {other}; draw a box or a polygon")
