"""Label Studio's JSON: a list of tasks, with coordinates in percent."""

from collections.abc import Iterator
from typing import Any
from urllib.parse import parse_qs, unquote, urlsplit

import numpy as np

from trapline_training.data.formats.entry import Entry, ellipse, rectangle, rotated, size_of


def read(tasks: list[dict[str, Any]]) -> Iterator[Entry]:
    for task in tasks:
        versions = [one for one in task.get("annotations", []) if not one.get("was_cancelled")]
        if not versions:
            continue
        entry = Entry("Label Studio", _names(task))
        if len(versions) > 1:
            entry.notes.append(
                f"it is labelled {len(versions)} times; the ground truth or else the latest is used"
            )
        chosen = max(versions, key=lambda v: (bool(v.get("ground_truth")), v.get("updated_at", "")))
        regions = [one for one in chosen["result"] if "original_width" in one]
        if len(regions) < len(chosen["result"]):
            entry.notes.append("what is said of the whole photo is not used")
        # With a separate <Labels> tag, a region's shape and its label are two results of one ID.
        for region in {one.get("id", id(one)): one for one in sorted(regions, key=_label)}.values():
            entry.size = size_of(region["original_width"], region["original_height"])
            _add(entry, region)
        yield entry


def _names(task: dict[str, Any]) -> tuple[str, ...]:
    data = task["data"]
    links = [data["image"]] if "image" in data else [v for v in data.values() if isinstance(v, str)]
    paths = [parse_qs(url.query).get("d", [unquote(url.path)])[0] for url in map(urlsplit, links)]
    paths += filter(None, [task.get("file_upload")])
    if not paths:
        raise ValueError(f"task {task.get('id')} names no photo")
    return tuple(paths)


def _label(region: dict[str, Any]) -> str:
    labels = (labels for key, labels in region["value"].items() if key.endswith("labels"))
    return str((next(labels, None) or [""])[0])


def _add(entry: Entry, region: dict[str, Any]) -> None:
    label, value = _label(region), region["value"]
    pixels = np.array([region["original_width"], region["original_height"]]) / 100
    if "points" in value:
        entry.add(label, np.array(value["points"]) * pixels, outline=True)
        return
    if "radiusX" in value:
        shape = ellipse((0, 0), (value["radiusX"], value["radiusY"]))
    elif "height" in value:
        shape = rectangle(0, 0, value["width"], value["height"])
    else:
        entry.faults.append(f"{label} is drawn as {region['type']}; draw a box or a polygon")
        return
    # A box turns about its first corner, and an ellipse about its centre.
    turned = rotated(shape * pixels, value.get("rotation", 0), pivot=0)
    entry.add(label, turned + pixels * (value["x"], value["y"]))
