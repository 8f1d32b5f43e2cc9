"""Find the photo that a label file means, though its path is usually stale."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path, PureWindowsPath

from trapline.files import SUFFIXES
from trapline_training.data.labels import DataError, tidy

# Label Studio puts this before the name of each uploaded file, and underscores for its spaces.
_UPLOAD_PREFIX = re.compile(r"^[0-9a-f]{8}-")


_PartsOf = Callable[[Path], tuple[object, ...]]


class _Namesakes(list[Path]):
    """Photos of one name. There may be one in each of thousands of folders."""

    def __init__(self) -> None:
        self._bins: dict[tuple[_PartsOf, int], dict[tuple[object, ...], _Namesakes]] = {}

    def closest(self, parts_of: _PartsOf, wanted: Path, depth: int = 0) -> "_Namesakes":
        """Those whose parts agree with the wanted path's for longest."""
        if len(self) == 1 or not (part := parts_of(wanted)[depth : depth + 1]):
            return self
        if not (bins := self._bins.setdefault((parts_of, depth), defaultdict(_Namesakes))):
            for photo in self:
                bins[parts_of(photo)[depth : depth + 1]].append(photo)
        return bins[part].closest(parts_of, wanted, depth + 1) if part in bins else self


class Album:
    def __init__(self, photos: Sequence[Path]) -> None:
        self._by_stem: dict[str, _Namesakes] = defaultdict(_Namesakes)
        self._by_loose_stem: dict[str, _Namesakes] = defaultdict(_Namesakes)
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


def _folder(path: Path) -> tuple[Path]:
    return (path.parent,)


def _upwards(path: Path) -> tuple[str, ...]:
    return path.parts[-2::-1]


def _downwards(path: Path) -> tuple[str, ...]:
    return path.parts


def _nearest(photos: _Namesakes, named: PureWindowsPath, label_file: Path) -> Path:
    """Sets often hold train/0001.jpg as well as val/0001.jpg."""

    def fit(photo: Path) -> tuple[bool, bool]:
        return photo.parent.name in label_file.stem, photo.name == named.name

    stated = Path(*named.parts)
    photos = photos.closest(_folder, label_file.parent / stated)
    photos = photos.closest(_upwards, stated).closest(_downwards, label_file)
    best, *others = sorted(photos, key=fit, reverse=True)
    if others and fit(others[0]) == fit(best):
        raise DataError(f"it labels {named.stem!r}, which could be {best} or {others[0]}")
    return best
