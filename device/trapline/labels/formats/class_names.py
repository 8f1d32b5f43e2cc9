"""Find the names of YOLO's class numbers."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from trapline.labels.formats.values import at, read_text
from trapline.labels.photos import DataError

_LISTS = ("classes.txt", "labels.txt", "_classes.txt", "_darknet.labels")
_YAML = (".yaml", ".yml")


class ClassNames:
    """Finds the names nearest to a label file, in its folder or one above it."""

    def __init__(self, files: Sequence[Path]) -> None:
        self._files: dict[Path, list[Path]] = defaultdict(list)
        for path in filter(may_name_classes, files):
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
                    raise DataError(f"{nearest.name} and {other.name} name its classes differently")
            self._found[folder] = lists.get(nearest, {})
        return self._found[folder]


def may_name_classes(path: Path) -> bool:
    return path.name.lower() in _LISTS or path.suffix.lower() in (".names", *_YAML)


def _read_names(path: Path) -> dict[int, str]:
    with at(path.name):
        text = read_text(path)
        return _from_yaml(text) if path.suffix.lower() in _YAML else _from_list(text)


def _from_list(text: str) -> dict[int, str]:
    lines = [line.strip() for line in text.rstrip().splitlines()]
    first = next((row for row, line in enumerate(lines) if line), 0)
    for number, line in enumerate(lines[first:], first + 1):
        # Some tools count such a line as a class and some do not, which shifts the later names.
        if not line or line.startswith("# "):
            raise DataError(f"line {number} is no name; remove it, or name that class")
    return dict(enumerate(lines[first:]))


def _from_yaml(text: str) -> dict[int, str]:
    # Few sets need it, and it is slow to import.
    import yaml

    try:
        # The base loader keeps a class called "no" or "1.10" as text.
        document = yaml.load(text, yaml.BaseLoader)
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        where = f"line {mark.line + 1}: " if mark else ""
        raise DataError(
            f"{where}it is not valid YAML; look for a tab, a wrong indent, a backslash in double "
            "quotes, or an open quote or bracket"
        ) from None
    if not isinstance(document, dict):
        return {}
    if "kpt_shape" in document:
        raise DataError("kpt_shape says that the labels are keypoints; export boxes or polygons")
    names = document.get("names", [])
    pairs = list(names.items() if isinstance(names, dict) else enumerate(names))
    if isinstance(names, str) or not all(
        str(number).isdecimal() and isinstance(name, str) for number, name in pairs
    ):
        raise DataError("it must list the names, as in names: [whitefly, thrips]")
    return {int(number): name for number, name in pairs}
