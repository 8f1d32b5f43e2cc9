import numpy as np
import pytest

from trapline_fleet.views.rising import Span, rise_of


def by_day(weekly):
    return [
        Span(total * (day + 1) // 7 - total * day // 7, 1) for total in weekly for day in range(7)
    ]


def by_reading(weekly):
    return [Span(total, 7) for total in weekly]


@pytest.mark.parametrize("spans_of", [by_day, by_reading])
@pytest.mark.parametrize(
    ("weekly", "is_rising"),
    [
        ([69, 164, 345], True),
        ([28, 28, 182], True),
        ([100, 150, 225], True),
        ([100, 150, 200, 250], True),
        ([0, 12], True),
        ([345, 164, 69], False),
        ([28, 182, 185], False),
        ([28, 345, 164], False),
        ([1000, 1100, 1250, 1400], False),
        ([0, 0, 4], False),
        ([345], False),
    ],
)
def test_jumps_and_climbs_rise_but_plateaus_and_falls_do_not(spans_of, weekly, is_rising):
    assert bool(rise_of(spans_of(weekly), 2)) == is_rising


def test_a_card_that_hung_for_longer_is_not_rising():
    assert not rise_of([Span(70, 7), Span(30, 3), Span(210, 21)], 2)
    assert rise_of([Span(210, 21), Span(120, 4)], 2) == (10, 30)


@pytest.mark.parametrize("a_week", [1, 5, 15, 40, 150, 2000])
def test_steady_catches_are_seldom_rising_on_any_day_of_a_week(a_week):
    draws = np.random.default_rng(a_week)
    flagged = 0
    for _ in range(trials := 500):
        # Days are uneven, and now and then one holds a blind spell.
        lengths = draws.choice([0.3, 1, 1.1, 4], 35, p=[0.05, 0.8, 0.1, 0.05])
        days = list(map(Span, draws.poisson(lengths * a_week / 7).tolist(), lengths.tolist()))
        flagged += any(rise_of(days[:end], 2) for end in range(29, 36))
    assert flagged / trials <= 0.02


def test_a_tripling_mostly_shows_within_three_days():
    catches = np.random.default_rng(0).poisson([5] * 21 + [15] * 3, (300, 24)).tolist()
    assert np.mean([bool(rise_of([Span(n, 1) for n in days], 2)) for days in catches]) >= 0.9
