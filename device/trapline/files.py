"""Find the photos in a folder."""

import logging
import os
import re
from collections.abc import Iterator
from functools import lru_cache, partial
from pathlib import Path

from trapline.errors import ConfigError
from trapline.text import printable

warn_once = lru_cache(maxsize=1000)(logging.getLogger(__name__).warning)

SUFFIXES = (
    *(".jpg", ".jpeg", ".jpe", ".jfif"),
    *(".png", ".tif", ".tiff", ".webp", ".heic", ".heif", ".bmp"),
)
# The ending of the pictures that Trapline draws, which are never taken for photos.
ANNOTATED = ".annotated.jpg"


def visible_files(folder: Path) -> list[Path]:
    """List the files in a folder and its subfolders by name, without hidden ones."""
    return sorted(map(Path, _walk(folder)))


def _walk(folder: Path) -> Iterator[str]:
    """Yield each visible file's path as text, since making a Path costs more than listing it."""

    def on_error(error: OSError) -> None:
        if Path(error.filename) == folder:
            raise error
        # Such as a memory stick's lost+found, which must not stop the trap.
        warn_once(f"{printable(error.filename)} is passed over: {error.strerror}")

    entered = set()
    for parent, subfolders, names in os.walk(folder, onerror=on_error, followlinks=True):
        # A link may lead back to a folder that is already listed.
        if (real := Path(parent).resolve()) in entered:
            subfolders.clear()
            continue
        entered.add(real)
        subfolders[:] = sorted(name for name in subfolders if not name.startswith((".", "@eaDir")))
        prefix = os.path.join(parent, "")  # noqa: PTH118
        yield from (prefix + name for name in names if not name.startswith("."))


def is_photo(path: str | Path) -> bool:
    return (name := str(path)).lower().endswith(SUFFIXES) and not name.endswith(ANNOTATED)


def walk_photos(folder: Path) -> Iterator[str]:
    """Yield the paths of the photos in a folder and its subfolders, in no order."""
    return filter(is_photo, _walk(folder))


def find_photos(folder: Path) -> list[Path]:
    return sorted(map(Path, walk_photos(folder)))


def natural_key(name: str) -> list[str | int]:
    """Return a key that sorts IMG_9 before IMG_10."""
    parts = re.split(r"(\d+)", name.casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]


def write_whole(path: Path, data: bytes, mode: int = 0o666) -> None:
    """Write a file so that after a power cut it is either whole or as it was before."""
    draft = path.with_name(f".{path.name}.part")
    try:
        with open(draft, "wb", opener=partial(os.open, mode=mode)) as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    sync_folder(path.parent)


def sync_folder(path: Path) -> None:
    if os.name == "posix":
        folder = os.open(path, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


def nearest_existing(path: Path) -> Path:
    """Return the path if it exists, or else its nearest parent that does."""
    return next(one for one in (path, *path.absolute().parents) if one.exists())


def make_folder(path: Path) -> None:
    if path.exists() and not path.is_dir():
        raise ConfigError(f"{path} is a file, where a folder is needed")
    path.mkdir(parents=True, exist_ok=True)
