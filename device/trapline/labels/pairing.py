"""Find the photo that a label file means, though its path is usually stale."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path, PureWindowsPath
from urllib.parse import unquote

from trapline.files import SUFFIXES
from trapline.labels.photos import DataError, tidy

# Label Studio puts this before the name of each file that it takes in or exports.
_UPLOAD_PREFIX = re.compile(r"^[0-9a-f]{8}(-|__)")
_DROPPED_ON_UPLOAD = re.compile(r"[^-\w.]")
# All of a link but its path, which for Label Studio's local files follows `?d=`.
_AROUND_PATH = re.compile(r".*[?&]d=|\?.*")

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
        self._by_spelling: dict[tuple[str, str], _Namesakes] = defaultdict(_Namesakes)
        for path in photos:
            loose = _loose(stem := tidy(path.stem))
            spellings = {
                "exact": stem,
                "loose": loose,
                "original": _UPLOAD_PREFIX.sub("", loose),
                "uploaded": _DROPPED_ON_UPLOAD.sub("", loose),
            }
            for key in spellings.items():
                self._by_spelling[key].append(path)

    def find(self, names: Sequence[str], label_file: Path) -> Path | None:
        for name in (spelt for one in names for spelt in dict.fromkeys((one, decoded(one)))):
            # This kind of path splits at both kinds of slash.
            named = PureWindowsPath(tidy(name))
            # Some tools keep the photo's ending, as in a.jpg.xml, and some tables drop it.
            inner = PureWindowsPath(named.stem)
            stems = inner.stem if inner.suffix.lower() in SUFFIXES else named.name, named.stem
            loose = [_loose(stem) for stem in stems]
            # A prefix comes off one side only: 20260601-a and 20260602-a are two photos.
            bare = [_UPLOAD_PREFIX.sub("", stem) for stem in loose if _UPLOAD_PREFIX.match(stem)]
            tries = (
                *(("exact", stem) for stem in stems),
                *((kind, stem) for kind in ("loose", "original") for stem in loose),
                *((kind, stem) for kind in ("loose", "uploaded") for stem in bare),
            )
            if photos := next(filter(None, map(self._by_spelling.get, tries)), None):
                return _nearest(photos, named, label_file)
        return None


def decoded(name: str) -> str:
    """Return the path in a link, without its percent signs."""
    return unquote(_AROUND_PATH.sub("", name))


def may_be_one_photo(first: str, second: str) -> bool:
    """Tell whether two names agree as far as the shorter goes, unlike x/1.jpg and y/1.jpg."""
    paths = [PureWindowsPath(decoded(name)) for name in (first, second)]
    ends = ([_loose(part) for part in (*path.parts[:-1], path.stem)][::-1] for path in paths)
    return all(one == other for one, other in zip(*ends, strict=False))


def _loose(stem: str) -> str:
    return tidy(unquote(stem)).casefold().replace(" ", "_")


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
