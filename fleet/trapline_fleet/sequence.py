"""Which of a store's messages have come, kept as runs of `seq`."""

from bisect import bisect_right
from operator import attrgetter
from typing import NamedTuple

from msgspec import Struct

_first = attrgetter("first")


class Run(Struct, array_like=True):
    first: int
    last: int
    # The times of those two, in seconds since 1970. None is unknown.
    began: float | None = None
    ended: float | None = None


class Gap(NamedTuple):
    first: int
    last: int
    # The times of the messages on either side.
    after: float | None
    before: float | None


def add(runs: list[Run], seq: int, time: float | None) -> bool:
    """Add a `seq` to the runs, and return False if it was there already."""
    index = bisect_right(runs, seq, key=_first)
    if index and (run := runs[index - 1]).last >= seq - 1:
        if run.last >= seq:
            return False
        run.last, run.ended = seq, time
    else:
        runs.insert(index, run := Run(seq, seq, time, time))
        index += 1
    if index < len(runs) and runs[index].first == seq + 1:
        following = runs.pop(index)
        run.last, run.ended = following.last, following.ended
    return True


def union(runs: list[Run]) -> list[Run]:
    """Join runs that may overlap, and drop their times."""
    joined: list[Run] = []
    for run in sorted(runs, key=_first):
        if joined and run.first <= joined[-1].last + 1:
            joined[-1].last = max(joined[-1].last, run.last)
        else:
            joined.append(Run(run.first, run.last))
    return joined


def gaps(runs: list[Run], last_seq: int) -> list[Gap]:
    """Return what is missing from 1 to `last_seq`, or to the last run if that is later."""
    found, before = [], Run(0, 0)
    for run in [*runs, Run(last_seq + 1, last_seq + 1)]:
        if run.first > before.last + 1:
            found.append(Gap(before.last + 1, run.first - 1, before.ended, run.began))
        before = run
    return found
