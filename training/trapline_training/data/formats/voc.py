"""Pascal VOC: an XML file a photo."""

from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element

from trapline_training.data.formats.entry import Entry, size_of

CORNERS = ("xmin", "ymin", "xmax", "ymax")


def read(path: Path, root: Element) -> Iterator[Entry]:
    size = size_of(root.findtext("size/width"), root.findtext("size/height"))
    # <filename> is often stale or a placeholder.
    entry = Entry("Pascal VOC", (str(path),), size, own_file=True)
    for thing in root.findall("object"):
        corners = [float(thing.findtext(f"bndbox/{corner}", "")) for corner in CORNERS]
        entry.add_box(thing.findtext("name"), corners)
    yield entry
