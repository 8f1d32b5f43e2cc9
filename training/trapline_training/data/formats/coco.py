"""COCO: one JSON file for many photos."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from trapline_training.data.formats.entry import Entry, rectangle, rotated, size_of


def read(document: dict[str, Any]) -> Iterable[Entry]:
    # Several IDs may share a name, as in Roboflow's exports; they are one class.
    names = {category["id"]: str(category["name"]) for category in document["categories"]}
    entries = {
        image["id"]: Entry(
            "COCO", (image["file_name"],), size_of(image.get("width"), image.get("height"))
        )
        for image in document["images"]
    }
    if len(entries) < len(document["images"]):
        raise ValueError("two images have the same id")
    for thing in document["annotations"]:
        if thing["image_id"] not in entries or thing["category_id"] not in names:
            raise ValueError(f"annotation {thing.get('id')} has an unlisted image or category")
        entry, name = entries[thing["image_id"]], names[thing["category_id"]]
        polygons = thing.get("segmentation")
        if polygons and isinstance(polygons, list) and np.size(polygons[0]) >= 6:
            entry.add(name, np.concatenate(polygons), outline=True)
        else:
            x, y, width, height = map(float, thing["bbox"])
            # CVAT keeps a box's rotation here.
            degrees = float((thing.get("attributes") or {}).get("rotation", 0))
            entry.add(name, rotated(rectangle(x, y, x + width, y + height), degrees))
    return entries.values()
