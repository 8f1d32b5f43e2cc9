"""Parse label files, each known by its content."""

from collections.abc import Iterable
from pathlib import Path

from trapline.labels.formats import (
    coco,
    cvat,
    edge_impulse,
    label_studio,
    labelme,
    table,
    voc,
    yolo,
)
from trapline.labels.formats.class_names import ClassNames, may_name_classes
from trapline.labels.formats.documents import load_json, load_xml
from trapline.labels.formats.entry import Entry
from trapline.labels.photos import DataError


def read_label_file(path: Path, class_names: ClassNames, faults: list[str]) -> list[Entry] | None:
    """Read a label file, or return None if its format is unknown.

    A bad record that belongs to no entry is added to `faults`. A DataError, which omits the path,
    means that the file cannot be read at all.
    """
    try:
        entries = _parse(path, class_names, faults)
        return None if entries is None else list(entries)
    except OSError as error:
        raise DataError(error.strerror) from error


def _parse(path: Path, class_names: ClassNames, faults: list[str]) -> Iterable[Entry] | None:
    if may_name_classes(path):
        return ()
    match path.suffix.lower():
        case ".csv" | ".tsv":
            return table.read(path, faults)
        case ".txt":
            return yolo.read(path, class_names)
        case ".xml":
            root = load_xml(path)
            if root.tag == "annotation":
                return voc.read(path, root)
            if root.tag == "annotations":
                return cvat.read(root, faults)
        # Other tools give this ending to plain lists of names.
        case ".labels" if b"{" not in path.read_bytes():
            return None
        case ".json" | ".labels":
            match document := load_json(path):
                case {"images": _, "annotations": _}:
                    return coco.read(document, faults)
                case {"shapes": _}:
                    return labelme.read(path, document)
                case {"boundingBoxes": _} | {"version": _, "files": [{"path": _}, *_]}:
                    return edge_impulse.read(document, faults)
                case {"type": "bounding-box-labels"}:
                    raise DataError("the key 'boundingBoxes' is missing or misspelt")
                case [{"data": _}, *_]:
                    return label_studio.read(document, faults)
                case {"data": _, "annotations": _}:
                    return label_studio.read([document], faults)
                case [{"annotation_id": _}, *_]:
                    raise DataError("this is Label Studio's JSON-MIN; export as JSON instead")
    return None
