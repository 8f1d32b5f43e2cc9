"""Read the capture times of the photos that `trapline count` is given."""

from collections import defaultdict
from contextlib import suppress
from pathlib import Path

import tzlocal

from trapline import clock
from trapline.cameras.capture_time import CaptureTimes


def photo_times(folder_of: dict[Path, Path]) -> dict[Path, str]:
    """Return the time of each photo that tells one, given the folder that it was found in.

    A folder's photos are read together, since their names may tell the order of day and month.
    """
    modified_s: dict[Path, dict[str, float]] = defaultdict(dict)
    for photo, folder in folder_of.items():
        # A photo that cannot be read is reported when its turn comes.
        with suppress(OSError):
            modified_s[folder][photo.relative_to(folder).as_posix()] = photo.stat().st_mtime
    reader = CaptureTimes(tzlocal.get_localzone(), order=None)
    return {
        folder / path: clock.rfc3339(time)
        for folder, files in modified_s.items()
        for path, time in reader.told(folder.resolve(), files).items()
    }
