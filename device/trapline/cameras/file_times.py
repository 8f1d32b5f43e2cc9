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
# Over a slow link, a copy may take this long for each photo, and this long in all.
_SLOW_PAUSE_S, _LONGEST_COPY_S = 240.0, 2 * 86_400.0
_JUST_NOW_S = 300.0
_LATEST_S = datetime(9000, 1, 1, tzinfo=timezone.utc).timestamp()


class FileTime(NamedTuple):
    # That of the last file written in the same batch, unless it is real.
    time: datetime
    is_real: bool
    # The files came at a pace that a slow copy has too, so they cannot date a photo on their own.
    may_be_copy: bool


def judge_file_times(modified_s: Mapping[str, float], live: Collection[str]) -> dict[str, FileTime]:
    """Judge every file of a folder. `live` has those that were seen to arrive by themselves."""
    batches = _runs(modified_s, _PAUSE_S)
    copied = _slowly_copied({batch[0]: modified_s[batch[0]] for batch in batches})
    singles, bursts = (sum(len(batch) <= most for batch in batches) for most in (1, _BURST))
    is_a_cameras = (singles >= 2 or bursts >= _MANY_BURSTS) and 2 * bursts > len(batches)
    now_s, times = clock.now().timestamp(), {}
    for batch in batches:
        for path in batch:
            is_real = (is_a_cameras and len(batch) <= _BURST) or (
                path in live and (len(batch) == 1 or abs(now_s - modified_s[path]) < _JUST_NOW_S)
            )
            seconds = min(max(modified_s[path if is_real else batch[-1]], 0), _LATEST_S)
            time = datetime.fromtimestamp(seconds, timezone.utc)
            times[path] = FileTime(time, is_real, batch[0] in copied and path not in live)
    return times


def _runs(modified_s: Mapping[str, float], pause_s: float) -> list[list[str]]:
    """Sort files by their times, and split them at every pause of this length or more."""
    runs: list[list[str]] = []
    for path in sorted(modified_s, key=modified_s.__getitem__):
        if not runs or modified_s[path] - modified_s[runs[-1][-1]] >= pause_s:
            runs.append([])
        runs[-1].append(path)
    return runs


def _slowly_copied(modified_s: Mapping[str, float]) -> set[str]:
    """Return the files that came within minutes of each other, unless that went on for days."""
    runs = _runs(modified_s, _SLOW_PAUSE_S)
    most = _BURST if len(runs) > 1 else 1
    quick = [path for run in runs if len(run) > most for path in run]
    if quick and modified_s[quick[-1]] - modified_s[quick[0]] > _LONGEST_COPY_S:
        return set()
    return set(quick)
