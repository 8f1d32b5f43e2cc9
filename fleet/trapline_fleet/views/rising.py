"""Whether a catch is rising, by a jump or by a steady climb.

There is one test, the exact binomial test of two Poisson rates. If the rate has not changed, each
insect of two spans falls in the later one with a chance that equals its share of the time.
"""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from scipy.special import bdtrc

# So small because each species is tested every day, against up to four earlier spans.
_CHANCE = 0.0005
_JUMP_DAYS, _WEEK_DAYS = 3, 7
_WEEKS_BACK = 3
# A catch that is not this many times as high as in a week between has stopped climbing.
_STILL_CLIMBING = 1.1
_LEAST_CAUGHT, _LEAST_EARLIER_DAYS = 5, 3


class Span(NamedTuple):
    """Some insects, and the time in which they landed."""

    caught: int
    days: float

    @property
    def rate(self) -> float:
        return self.caught / self.days


class Rise(NamedTuple):
    # Catches a day.
    before: float
    now: float


def rise_of(spans: Sequence[Span], factor: float) -> Rise | None:
    """Return the rise in a trap's days or a card's readings, oldest first, if there is one.

    The latest week is compared with each of the three before it, and the latest three days with
    the week before them.
    """
    weeks = _joined(spans, _WEEK_DAYS)
    if latest := next(weeks, None):
        for earlier in islice(weeks, _WEEKS_BACK):
            if _is_higher(latest, earlier, factor):
                return Rise(earlier.rate, latest.rate)
            if latest.rate < _STILL_CLIMBING * earlier.rate:
                break
    jump = _joined(spans, _JUMP_DAYS)
    days, week = next(jump, None), next(jump, None)
    return Rise(week.rate, days.rate) if days and week and _is_higher(days, week, factor) else None


def _is_higher(later: Span, earlier: Span, factor: float) -> bool:
    if later.caught < _LEAST_CAUGHT or earlier.days < _LEAST_EARLIER_DAYS:
        return False
    if later.rate < factor * earlier.rate:
        return False
    share = later.days / (later.days + earlier.days)
    return bool(bdtrc(later.caught - 1, later.caught + earlier.caught, share) < _CHANCE)


def _joined(spans: Sequence[Span], first_days: int) -> Iterator[Span]:
    """Join spans from the latest backwards: to about `first_days`, and then to about a week each.

    None is ever split, since nobody knows when within it its insects landed.
    """
    caught, days, wanted = 0, 0.0, first_days
    for span in reversed(spans):
        if days >= wanted / 2 and days + span.days / 2 > wanted:
            yield Span(caught, days)
            caught, days, wanted = 0, 0.0, _WEEK_DAYS
        caught, days = caught + span.caught, days + span.days
    if days:
        yield Span(caught, days)
