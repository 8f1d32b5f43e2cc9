"""For how much of each day a card was watched."""

from collections import defaultdict
from datetime import date, datetime, time, timedelta, timezone, tzinfo
from itertools import groupby, pairwise
from statistics import fmean, median_low
from typing import NamedTuple

from trapline import clock

# A wait of this many usual intervals is an outage.
_OUTAGE_INTERVALS = 2.5
_HOUR, _SECOND = timedelta(hours=1), timedelta(seconds=1)


class FrameTime(NamedTuple):
    time: datetime
    usable: bool


class _Moment(NamedTuple):
    time: datetime
    usable_share: float


def observed_hours(frame_times: list[FrameTime], zone: tzinfo) -> dict[date, float]:
    """Add up the time between each two frames in a row that are both usable.

    Photos that tell only their date share one moment. The wait that ends with them counts as far
    as they are usable.
    """
    moments = (
        _Moment(when, fmean(frame.usable for frame in frames))
        for when, frames in groupby(sorted(frame_times), key=lambda frame: frame.time)
    )
    pairs = list(pairwise(moments))
    waits = [b.time - a.time for a, b in pairs]
    hours: dict[date, float] = defaultdict(float)
    for index, (first, second) in enumerate(pairs):
        # Among its neighbours, since the schedule may change in a card's life.
        usual = median_low(waits[max(0, index - 4) : index + 5])
        longest = min(_OUTAGE_INTERVALS * usual, clock.LONGEST_WAIT)
        if not (first.usable_share and second.usable_share and waits[index] <= longest):
            continue
        start = first.time
        while start < second.time:
            day = start.astimezone(zone).date()
            midnight = datetime.combine(day + timedelta(days=1), time(), zone)
            end = min(second.time, max(midnight.astimezone(timezone.utc), start + _SECOND))
            hours[day] += second.usable_share * (end - start) / _HOUR
            start = end
    return hours
