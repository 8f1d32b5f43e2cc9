"""Put photos in the order in which they were taken, also where their camera's clock was wrong."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime, tzinfo
from itertools import groupby, pairwise

from trapline import clock
from trapline.files import natural_key

# Numbers this close belong to photos that followed each other, though some were deleted.
_NEXT_NUMBERS = 10
_COUNTER = re.compile(r"\d{3,}(?=\D*$)")
_FELL_BACK = "the camera's clock fell back"


@dataclass(frozen=True)
class Dated:
    path: str
    # The path without any date and time, which leaves the camera's counter if it has one.
    label: str
    time: datetime
    # Why the time cannot be trusted, if it cannot.
    doubt: str | None = None
    # Whether the time says where the photo belongs, as even a doubtful one can.
    gives_order: bool = True
    is_named: bool = False
    # Whether EXIF or the name gives both the day and the time of day.
    is_told: bool = False
    # The file's own time, if that is real.
    written: datetime | None = None
    is_by_file: bool = False


def series_of(label: str) -> str:
    """Return what the names of one camera's photos have in common."""
    return re.sub(r"\d+", "", label).casefold()


def in_order(photos: list[Dated], zone: tzinfo) -> list[Dated]:
    """Sort by time. A photo whose time is wrong or unknown stays where its name puts it."""
    times = sorted(one.time for one in photos if one.gives_order and clock.is_plausible(one.time))
    # A clock that is set or reset begins another era.
    eras = times[:1] + [later for earlier, later in pairwise(times) if later - earlier > clock.LEAP]
    all_series: dict[str, list[Dated]] = defaultdict(list)
    for photo in photos:
        if not clock.is_plausible(photo.time):
            photo = replace(photo, doubt="the camera's clock was not set", gives_order=False)
        elif photo.gives_order and _is_factory_setting(photo.time, eras, zone):
            photo = replace(photo, doubt=_FELL_BACK, gives_order=False)
        all_series[series_of(photo.label)].append(photo)
    placed = [one for series in all_series.values() for one in _place(series, eras)]
    return [photo for *_, photo in sorted(placed, key=lambda one: one[:3])]


def _is_factory_setting(time: datetime, eras: list[datetime], zone: tzinfo) -> bool:
    """Return whether a time's era begins on a New Year's Day long past, or before a later era."""
    start = eras[bisect_right(eras, time) - 1]
    local = start.astimezone(zone)
    is_past = start != eras[-1] or local.year < clock.now().year - 2
    return (local.month, local.day) == (1, 1) and is_past


def _place(series: list[Dated], eras: list[datetime]) -> Iterator[tuple[datetime, str, int, Dated]]:
    """Yield each photo behind the key to sort it by."""
    if len({photo.label for photo in series}) == len(series):
        series = list(_by_counter(series))
    else:
        series = sorted(series, key=lambda one: (one.written or one.time, natural_key(one.path)))
        # Counted too early, a photo of unknown age would take the catches of the trusted days.
        series.sort(key=lambda photo: not (photo.gives_order or photo.written))
    known = [photo.time for photo in series if photo.gives_order]
    latest, has_fallen = known[0] if known else max(photo.time for photo in series), False
    for index, photo in enumerate(series):
        if photo.gives_order:
            # A counter that has wrapped round also goes back in time, but within one era.
            has_fallen = photo.time < latest and (
                has_fallen
                or _is_next(series[index - 1], photo)
                or bisect_right(eras, photo.time) != bisect_right(eras, latest)
            )
            if has_fallen:
                photo = replace(photo, doubt=_FELL_BACK)
            else:
                latest = photo.time
        yield latest, series_of(photo.label), index, photo


def _by_counter(series: list[Dated]) -> Iterator[Dated]:
    """Yield photos in the natural order of their labels, but 9999 before the 0001 that follows."""
    series = sorted(series, key=lambda photo: natural_key(photo.label))
    for _, alike in groupby(series, key=lambda photo: _COUNTER.sub("", photo.label)):
        photos, start = list(alike), 0
        counters = [found[0] for photo in photos if (found := _COUNTER.search(photo.label))]
        if len(counters) == len(photos) and len(set(map(len, counters))) == 1:
            numbers, turn = [int(counter) for counter in counters], 10 ** len(counters[0])
            # The first step is the one from the highest number round to the lowest.
            steps = [b - a for a, b in pairwise([numbers[-1] - turn, *numbers])]
            if steps[0] <= _NEXT_NUMBERS and max(steps) > turn / 2:
                start = steps.index(max(steps))
        yield from photos[start:] + photos[:start]


def _is_next(first: Dated, second: Dated) -> bool:
    """Return whether a photo's number closely follows another's. Dated names never count.

    Beside a date, a number may be anything, such as a channel or the day's own counter.
    """
    if second.is_named or second.label != second.path:
        return False
    numbers = (map(int, re.findall(r"\d+", photo.label)) for photo in (first, second))
    steps = [later - earlier for earlier, later in zip(*numbers, strict=False)]
    return bool(steps) and not any(steps[:-1]) and 0 < steps[-1] <= _NEXT_NUMBERS
