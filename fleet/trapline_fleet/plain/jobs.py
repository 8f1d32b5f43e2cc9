"""What the counting process does. Only that process loads the model."""

import time
from functools import cache
from pathlib import Path
from zoneinfo import ZoneInfo

from trapline import clock
from trapline.cameras.capture_time import CaptureTimes
from trapline.errors import PhotoError
from trapline.vision.counter import Counter
from trapline_fleet.plain.comparing import compare, share_known
from trapline_fleet.plain.counting import count_photo
from trapline_fleet.plain.records import DAY_S, Counted, Match, Reading

# Print that is taken for insects is alike on all cards of a make. So two photos show one side only
# if they share this much of their insects: at one visit, and at different ones.
_SAME_MOMENT, _SAME_CARD = 0.7, 0.3


def count(model: Path | None, files: dict[str, Path], zone: str) -> Counted:
    """Count the one or two files of an upload, which are given by their digests."""
    counter, roles = _counter(model)
    readings = []
    for photo_id, path in files.items():
        try:
            readings.append(count_photo(counter, path, photo_id))
        except PhotoError as error:
            which = "" if len(files) == 1 else "second " if readings else "first "
            raise PhotoError(f"The {which}photo {error}. Nothing was counted.") from None
    if len(readings) == 2 and share_known(readings[1], readings[0]) >= _SAME_MOMENT:
        raise PhotoError(
            "Both photos show the same side of the card. Send only one of them, or turn the card "
            "over for the second. Nothing was counted."
        )
    return Counted(readings, _time_taken(list(files.values()), ZoneInfo(zone)), roles)


def match(
    readings: list[Reading], sides: list[Reading | None], earlier: list[Reading]
) -> tuple[list[list[Match]], bool]:
    """Compare each photo with a card's sides, and say whether they show the card before it."""
    matches = [
        [found for n, side in enumerate(sides) if side and (found := compare(reading, side, n))]
        for reading in readings
    ]
    if any(one.is_sure for of_photo in matches for one in of_photo):
        return matches, False
    return matches, any(
        share_known(one, side) >= _SAME_CARD for one in readings for side in earlier
    )


@cache
def _counter(model: Path | None) -> tuple[Counter, dict[str, str]]:
    """Load the model, and return it with the role of each label that it can give."""
    counter = Counter(model)

    known = [*counter.manifest.taught_species, *counter.manifest.species]
    roles = {species.label: species.role for species in known}
    return counter, {label: roles.get(label, "unspecified") for label in counter.labels}


def _time_taken(paths: list[Path], zone: ZoneInfo) -> float | None:
    """Return when the later photo was taken, if the camera's clock can be believed."""
    told = CaptureTimes(zone, None).told(
        paths[0].parent, {path.name: time.time() for path in paths}
    )
    times = [one.timestamp() for one in told.values() if clock.is_plausible(one)]
    if times and max(times) - min(times) > DAY_S:
        raise PhotoError(
            "The two photos were taken on different days. Send them one at a time, the older "
            "first. Nothing was counted."
        )
    return min(max(times), time.time()) if times else None
