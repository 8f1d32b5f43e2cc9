"""Tell the file times that a camera gave from those that a copy gave."""

from collections.abc import Collection, Mapping
from datetime import datetime, timezone
from typing import NamedTuple

from trapline import clock

# Files that were written less than this apart are one batch.
_PAUSE_S = 30.0
# A camera takes up to this many photos in one go.
_BURST = 3
# This many such batches show a camera at work, as two single photos do.
_MANY_BURSTS = 6
_JUST_NOW_S = 300.0
_LATEST_S = datetime(9000, 1, 1, tzinfo=timezone.utc).timestamp()


class FileTime(NamedTuple):
    # That of the last file written in the same batch, unless it is real.
    time: datetime
    is_real: bool


def judge_file_times(modified_s: Mapping[str, float], live: Collection[str]) -> dict[str, FileTime]:
    """Judge every file of a folder. `live` has those that were seen to arrive by themselves."""
    batches: list[list[str]] = []
    for path in sorted(modified_s, key=modified_s.__getitem__):
        if not batches or modified_s[path] - modified_s[batches[-1][-1]] >= _PAUSE_S:
            batches.append([])
        batches[-1].append(path)
    singles, bursts = (sum(len(batch) <= most for batch in batches) for most in (1, _BURST))
    is_a_cameras = (singles >= 2 or bursts >= _MANY_BURSTS) and 2 * bursts > len(batches)
    now_s, times = clock.now().timestamp(), {}
    for batch in batches:
        for path in batch:
            is_real = (is_a_cameras and len(batch) <= _BURST) or (
                path in live and (len(batch) == 1 or abs(now_s - modified_s[path]) < _JUST_NOW_S)
            )
            seconds = min(max(modified_s[path if is_real else batch[-1]], 0), _LATEST_S)
            times[path] = FileTime(datetime.fromtimestamp(seconds, timezone.utc), is_real)
    return times
