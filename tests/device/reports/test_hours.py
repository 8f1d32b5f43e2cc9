from datetime import date, datetime, timedelta, timezone
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from trapline.reports.hours import FrameTime, observed_hours

ZONE = ZoneInfo("Europe/Amsterdam")
MIDNIGHT = datetime(2026, 10, 24, tzinfo=ZONE).astimezone(timezone.utc)


def hours(times_h, unusable=()):
    glances = [FrameTime(MIDNIGHT + timedelta(hours=h), h not in unusable) for h in times_h]
    return observed_hours(glances, ZONE)


def test_days_end_at_local_midnight_and_one_has_25_hours():
    assert hours(range(50)) == {date(2026, 10, 24): 24, date(2026, 10, 25): 25}


@pytest.mark.parametrize(
    ("times_h", "unusable", "observed"),
    [
        ([5], (), 0),
        (range(10), (3, 4), 6),
        ([0, 1, 2, 3, 12, 13, 14], (), 5),
        ([0, 1, 9], (), 1),
        ([12, 36, 60], (), 48),
        ([12, 180], (), 0),
    ],
)
def test_outages_and_blind_frames_are_not_observed(times_h, unusable, observed):
    assert sum(hours(times_h, unusable).values()) == observed


def test_photos_that_tell_only_their_date_watch_it_as_far_as_they_are_usable():
    days = {1: [True] * 4, 2: [True] * 4, 3: [False, True, True, True], 4: [False] * 4}
    frames = [
        FrameTime(datetime(2026, 6, day, 23, 59, 59, tzinfo=ZONE), usable)
        for day, photos in days.items()
        for usable in photos
    ]
    observed = {day.day: round(one) for day, one in observed_hours(frames, ZONE).items()}
    assert observed == {1: 0, 2: 24, 3: 18}


@given(st.lists(st.floats(0, 200), min_size=1))
def test_no_day_is_watched_for_longer_than_it_lasts(times_h):
    observed = hours(times_h).values()
    assert all(0 < one <= 25 + 1e-6 for one in observed)
    assert sum(observed) <= max(times_h) - min(times_h) + 1e-6
