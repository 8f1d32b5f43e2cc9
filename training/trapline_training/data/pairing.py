"""Find the photo that a label file means, though its path is usually stale."""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import takewhile
from pathlib import Path, PureWindowsPath

from trapline.files import SUFFIXES
from trapline_training.data.labels import DataError, tidy

# Label Studio puts this before the name of each uploaded file, and underscores for its spaces.
_UPLOAD_PREFIX = re.compile(r"^[0-9a-f]{8}-")


class Album:
    def __init__(self, photos: Sequence[Path]) -> None:
        self._by_stem, self._by_loose_stem = defaultdict(list), defaultdict(list)
        for path in photos:
            self._by_stem[tidy(path.stem)].append(path)
            self._by_loose_stem[_loose(tidy(path.stem))].append(path)

    def find(self, names: Sequence[str], label_file: Path) -> Path | None:
        for name in names:
            # This kind of path splits at both kinds of slash.
            named = PureWindowsPath(tidy(name))
            # Some tools keep the photo's ending, as in a.jpg.xml, and some tables drop it.
            inner = PureWindowsPath(named.stem)
            whole = inner.stem if inner.suffix.lower() in SUFFIXES else named.name
            exact = (self._by_stem.get(stem) for stem in (whole, named.stem))
            loose = (self._by_loose_stem.get(_loose(stem)) for stem in (whole, named.stem))
            if photos := next(filter(None, [*exact, *loose]), None):
                return _nearest(photos, named, label_file)
        return None


def _loose(stem: str) -> str:
    return _UPLOAD_PREFIX.sub("", stem).casefold().replace(" ", "_")


def _shared(first: Sequence[str], second: Sequence[str]) -> int:
    """How many parts two paths have in common at their start."""
    return sum(takewhile(bool, map(str.__eq__, first, second)))


def _nearest(photos: list[Path], named: PureWindowsPath, label_file: Path) -> Path:
    """Sets often hold train/0001.jpg as well as val/0001.jpg."""

    def fit(photo: Path) -> tuple[int, ...]:
        return (
            photo.parent == label_file.parent / Path(*named.parent.parts),
            _shared(photo.parent.parts[::-1], named.parent.parts[::-1]),
            _shared(photo.parts, label_file.parts),
            photo.parent.name in label_file.stem,
            photo.name == named.name,
        )

    best, *others = sorted(photos, key=fit, reverse=True)
    if others and fit(others[0]) == fit(best):
        raise DataError(f"it labels {named.stem!r}, which could be {best} or {others[0]}")
    return best
