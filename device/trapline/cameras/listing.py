"""List a folder's photos, and tell cheaply whether it has changed."""

import os
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from trapline.files import walk_photos, warn_once
from trapline.text import printable


class ListedFile(NamedTuple):
    # Relative to the folder, with slashes.
    path: str
    stat: os.stat_result


def folder_stamps(source: Path, folders: set[str]) -> dict[str, tuple[int, int]]:
    """Return what changes of each folder when a file or a subfolder comes or goes."""
    parents = {str(parent) for folder in folders for parent in PurePosixPath(folder).parents}
    stamps = {}
    for folder in folders | parents:
        with suppress(OSError):
            stat = (source / folder).stat()
            stamps[folder] = stat.st_ino, stat.st_mtime_ns
    return stamps


def list_versions(folder: Path) -> dict[str, ListedFile]:
    """Return each photo by its version, a text that changes whenever the file does."""
    versions, start = {}, len(os.path.join(folder, ""))  # noqa: PTH118
    for path in walk_photos(folder):
        try:
            stat = _stat(path)
        except FileNotFoundError:
            continue
        except OSError as error:
            # One bad entry must not hide the whole folder.
            warn_once(f"{printable(path)} is passed over: {error.strerror}")
            continue
        file = ListedFile(path[start:].replace(os.sep, "/"), stat)
        versions[f"{printable(path)}:{stat.st_size}:{stat.st_ctime_ns}"] = file
    return versions


def _stat(path: str) -> os.stat_result:
    try:
        return os.stat(path)  # noqa: PTH116
    except OSError:
        # A broken link is kept, to be reported when its turn comes.
        return os.lstat(path)
