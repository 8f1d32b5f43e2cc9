"""Find the photos in a folder."""

import os
from pathlib import Path

from trapline.errors import ConfigError

SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".tif", ".tiff", ".webp", ".heic", ".heif", ".bmp"}
)
# The ending of the pictures that Trapline draws, which are never taken for photos.
ANNOTATED = ".annotated.jpg"


def visible_files(folder: Path) -> list[Path]:
    """List the files in a folder and its subfolders by name, without hidden ones."""

    def refuse(error: OSError) -> None:
        raise error

    found, entered = [], set()
    for parent, subfolders, names in os.walk(folder, onerror=refuse, followlinks=True):
        # A link may lead back to a folder that is already listed.
        if (real := Path(parent).resolve()) in entered:
            subfolders.clear()
            continue
        entered.add(real)
        subfolders[:] = sorted(name for name in subfolders if not name.startswith((".", "@eaDir")))
        found += [Path(parent, name) for name in names if not name.startswith(".")]
    return sorted(found)


def find_photos(folder: Path) -> list[Path]:
    photos = (path for path in visible_files(folder) if path.suffix.lower() in SUFFIXES)
    return [path for path in photos if not path.name.endswith(ANNOTATED)]


def make_folder(path: Path) -> None:
    if path.exists() and not path.is_dir():
        raise ConfigError(f"{path} is a file, where a folder is needed")
    path.mkdir(parents=True, exist_ok=True)
