"""Parse label files, each known by its content."""

import csv
import json
from collections.abc import Iterable
from pathlib import Path
from xml.etree import ElementTree

from trapline_training.data.formats import coco, cvat, label_studio, labelme, table, voc, yolo
from trapline_training.data.formats.entry import Entry
from trapline_training.data.labels import DataError


def read_label_file(path: Path, class_names: yolo.ClassNames) -> list[Entry]:
    """Return nothing for a file in no known format. A DataError leaves the path out."""
    try:
        return list(_parse(path, class_names))
    except KeyError as error:
        raise DataError(f"{error} is missing") from error
    except UnicodeDecodeError as error:
        raise DataError("it is not UTF-8 text; save it as UTF-8") from error
    except OSError as error:
        raise DataError(error.strerror) from error
    except (
        *(ValueError, TypeError, AttributeError, IndexError, OverflowError),
        *(ElementTree.ParseError, csv.Error),
    ) as error:
        raise DataError(str(error)) from error


def _parse(path: Path, class_names: yolo.ClassNames) -> Iterable[Entry]:
    match path.suffix.lower():
        case ".csv":
            return table.read(path)
        case ".txt":
            return yolo.read(path, class_names)
        case ".xml":
            root = ElementTree.parse(path).getroot()
            if root.tag == "annotation":
                return voc.read(path, root)
            if root.tag == "annotations":
                return cvat.read(root)
        case ".json":
            match document := json.loads(path.read_bytes()):
                case {"images": _, "annotations": _}:
                    return coco.read(document)
                case {"shapes": _}:
                    return labelme.read(path, document)
                case [{"data": _}, *_]:
                    return label_studio.read(document)
                case {"data": _, "annotations": _}:
                    return label_studio.read([document])
                case [{"annotation_id": _}, *_]:
                    raise ValueError("this is Label Studio's JSON-MIN; export as JSON instead")
    return ()
