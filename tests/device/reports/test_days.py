"""What a day's catch is worth, from the times of the usable photos."""

from collections import defaultdict
from datetime import date, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from trapline.reports.days import count_days, dates_between
from trapline.reports.tally import Tally

ZONE = ZoneInfo("Europe/Amsterdam")
# The third day has 25 hours.
FIRST = date(2026, 10, 23)
DATES = dates_between(FIRST, FIRST + timedelta(4))


def at(hour):
    """Hours of the wall clock."""
    return datetime(2026, 10, 23, tzinfo=ZONE) + timedelta(hours=hour)


def judged(*cards, now=999, caught=()):
    """Each card is the hours of its usable photos. A fly is new in those at the `caught` hours."""
    tallies = defaultdict(lambda: defaultdict(Tally))
    for card, hours in enumerate(cards):
        for hour in hours:
            tally = tallies[at(hour).date().isoformat()][card]
            tally.add_frames(True, ["fly", "moth"])
            tally.add_look(at(hour).timestamp())
            tally.add_catches("fly", hour in caught)
            tally.is_first |= hour == min(hours)
    by_day = {day: list(by_card.values()) for day, by_card in tallies.items()}
    return count_days(DATES, by_day, ZONE, at(now).timestamp())


def hourly(start, end):
    return list(range(start, end))


DAYLIGHT = [hour for hour in hourly(0, 120) if 8 <= hour % 24 <= 16]
CASES = {
    "around the clock": ([hourly(0, 120)], "whole whole whole whole whole"),
    "one photo a day": ([[8, 32, 57, 80, 104]], "no_data whole whole whole whole"),
    "none at night": ([DAYLIGHT], "partial whole whole whole whole"),
    "blind at midday only": ([hourly(0, 25) + hourly(47, 120)], "whole whole whole whole whole"),
    "ten minutes, then blind": (
        [[*hourly(0, 24), 24, 24.17, *hourly(80, 120)]],
        "whole partial no_data catch_up whole",
    ),
    "ten minutes after a night off": (
        [[*DAYLIGHT[:9], 32, 32.17]],
        "partial partial no_data no_data no_data",
    ),
    "ten minutes after a blind day": (
        [[*hourly(0, 24), 48, 48.17]],
        "whole no_data partial no_data no_data",
    ),
    "blind from noon to morning": (
        [hourly(0, 37) + hourly(56, 120)],
        "whole partial catch_up whole whole",
    ),
    "every second day": ([[8, 56, 104]], "no_data no_data catch_up no_data catch_up"),
    "a card changed": ([hourly(0, 36), hourly(36, 120)], "whole whole whole whole whole"),
    "no card for hours": ([hourly(0, 30), hourly(40, 120)], "whole partial whole whole whole"),
    "changed while blind": ([hourly(0, 24), hourly(72, 120)], "whole no_data no_data whole whole"),
}


@pytest.mark.parametrize(("cards", "statuses"), CASES.values(), ids=CASES)
def test_only_a_day_that_was_watched_to_its_end_reads_zero(cards, statuses):
    days = judged(*cards)
    assert [day.status for day in days] == statuses.split()
    for day in days:
        zero = 0 if day.status in ("whole", "catch_up") else None
        assert (day.number("fly"), day.number(None), day.total()) == (zero,) * 3


def test_today_shows_what_has_landed_so_far_and_no_zero():
    today = judged(hourly(0, 47), now=47, caught=[30])[1]
    assert (today.status, today.number("fly"), today.number("moth")) == ("unfinished", 1, None)


@given(st.sets(st.integers(0, 119), min_size=1), st.data())
def test_no_hour_and_no_insect_is_lost_or_counted_twice(hours, data):
    caught = data.draw(st.sets(st.sampled_from(sorted(hours)))) - {min(hours)}
    days = judged(sorted(hours), caught=caught)
    assert sum(day.number("fly") or 0 for day in days) == len(caught)
    span_s = at(max(hours)).timestamp() - at(min(hours)).timestamp()
    assert sum(day.hours for day in days) == span_s / 3600
    assert all(20 <= day.hours <= 28 for day in days if day.status == "whole")
