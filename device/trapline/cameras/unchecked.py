"""Find the names that may mislead, where a copy has left no file times to check them against."""

from collections import Counter
from collections.abc import Collection, Mapping
from datetime import date, datetime

from trapline.cameras.cross_check import DAY

# So few photos in a folder were taken on the day that it is named for, whoever named it.
_FEW = 3
# One day's folder holds at most this many times the photos of the fullest other one.
_FULLER = 1.5


def in_folders_of_visits(days: Mapping[str, date]) -> list[str]:
    """Return the photos whose folder may be named for a download, and so hold several days.

    A camera makes a folder for every day, and fills each with about as many photos.
    """
    sizes = Counter(days.values())
    fullest = sizes.most_common(2)

    def is_one_days(day: date) -> bool:
        neighbours = (day - DAY in sizes) + (day + DAY in sizes)
        usual = max((size for other, size in fullest if other != day), default=0)
        is_like_the_others = neighbours == 1 and sizes[day] <= _FULLER * usual
        return sizes[day] <= _FEW or neighbours == 2 or is_like_the_others

    return [path for path, day in days.items() if not is_one_days(day)]


def look_like_twelve_hours(local_times: Collection[datetime]) -> bool:
    """Say whether times that never pass 12:59 hold afternoons, which would be counted first.

    Otherwise a camera has worked, day after day, from the small hours until noon and no longer.
    """
    with_small_hours = {time.date() for time in local_times if time.hour <= 5}
    with_mornings = {time.date() for time in local_times if time.hour >= 7}
    return len(with_small_hours & with_mornings) > 1
