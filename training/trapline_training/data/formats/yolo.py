"""YOLO: a text file a photo, whose class numbers another file names."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from trapline_training.data.formats.entry import Entry

_LISTS = ("classes.txt", "labels.txt", "_classes.txt", "_darknet.labels")
_ROW = re.compile(r"\d[-+\d.eE]*(\s+[-+\d.,eE]+){2,}\s*$")


class ClassNames:
    """Finds the names nearest to a label file, in its folder or one above it."""

    def __init__(self, files: Sequence[Path]) -> None:
        self._files: dict[Path, list[Path]] = defaultdict(list)
        for path in filter(_may_name_classes, files):
            self._files[path.parent].append(path)
        self._found: dict[Path, dict[int, str]] = {}

    def beside(self, label_file: Path) -> dict[int, str]:
        folder = label_file.parent
        if folder not in self._found:
            above = [path for home in (folder, *folder.parents) for path in self._files[home]]
            lists = {path: names for path in above if (names := _read_names(path))}
            nearest = max(lists, key=lambda path: len(path.parts), default=folder)
            for other in lists:
                if other.parent == nearest.parent and lists[other] != lists[nearest]:
                    raise ValueError(
                        f"{nearest.name} and {other.name} name its classes differently"
                    )
            self._found[folder] = lists.get(nearest, {})
        return self._found[folder]


def read(path: Path, class_names: ClassNames) -> Iterator[Entry]:
    if _may_name_classes(path):
        return
    lines = path.read_text(encoding="utf-8-sig").splitlines()
    rows = [(number, line.strip()) for number, line in enumerate(lines, 1) if line.strip()]
    # Such as a README or a list of photos. An empty file says that its photo has no label.
    if rows and not any(_ROW.match(line) for _, line in rows):
        return
    entry, names = (
        Entry("YOLO", (str(path),), relative=True, own_file=True),
        class_names.beside(path),
    )
    if rows and not names:
        entry.notes.append("no classes.txt or data.yaml names its classes, so they are numbers")
    for number, line in rows:
        try:
            _add(entry, [float(word) for word in line.split()], names)
        except ValueError as error:
            entry.faults.append(f"line {number}: {error}")
    yield entry


def _add(entry: Entry, row: list[float], names: dict[int, str]) -> None:
    number, *values = row
    if names and number not in names:
        raise ValueError(f"class {number:g} is not among the {len(names)} that are named")
    if max(values, default=0) > 1.5:
        raise ValueError("coordinates must be shares of the photo, from 0 to 1")
    label = names.get(int(number), f"{number:g}")
    # A fifth value is a prediction's score.
    if len(values) in (4, 5):
        x, y, width, height = values[:4]
        entry.add(label, [x - width / 2, y - height / 2, x + width / 2, y + height / 2])
    elif len(values) >= 6 and len(values) % 2 == 0:
        # Four corners are a turned box, and no outline.
        entry.add(label, values, outline=len(values) != 8)
    else:
        raise ValueError("it is neither a box nor a polygon")


def _may_name_classes(path: Path) -> bool:
    return path.name.lower() in _LISTS or path.suffix.lower() in (".names", ".yaml", ".yml")


def _read_names(path: Path) -> dict[int, str]:
    # Here, so that `trapline simulate` reads the other formats without the `train` extra.
    import yaml

    try:
        text = path.read_text(encoding="utf-8-sig")
        if path.suffix.lower() not in (".yaml", ".yml"):
            return dict(enumerate(map(str.strip, text.strip().splitlines())))
        # The base loader keeps a class called "no" or "1.10" as text.
        document = yaml.load(text, yaml.BaseLoader)
    except UnicodeDecodeError as error:
        raise ValueError(f"{path.name} is not UTF-8 text; save it as UTF-8") from error
    except yaml.YAMLError as error:
        raise ValueError(f"{path.name} is not valid YAML: {error}") from error
    if not isinstance(document, dict):
        return {}
    if "kpt_shape" in document or isinstance(names := document.get("names", []), str):
        raise ValueError(f"{path.name} must list the names, for boxes or polygons")
    pairs = names.items() if isinstance(names, dict) else enumerate(names)
    return {int(number): name for number, name in pairs}
