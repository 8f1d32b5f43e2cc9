"""Whether a catch is rising: the last three days against the seven before."""

from collections.abc import Sequence
from typing import NamedTuple

from scipy.special import bdtrc

from trapline.reports.days import INCOMPLETE, DayCount

RECENT_DAYS, EARLIER_DAYS = 3, 7
_LEAST_CAUGHT = 5
_LEAST_EARLIER_DAYS = 3
# Of so many arriving by chance, at an unchanged rate.
_CHANCE = 0.01


class Rise(NamedTuple):
    # Catches a day.
    before: float
    now: float


def rise_of(
    days: Sequence[DayCount], label: str | None, today_share: float, factor: float
) -> Rise | None:
    """Return a label's rise over the ten `days` up to today, if any. None is the abstentions."""
    # Most traps have caught too few of most species, and the list has a thousand traps.
    if sum(_number(day, label) or 0 for day in days[EARLIER_DAYS:]) < _LEAST_CAUGHT:
        return None
    caught, watched = [0, 0], [0.0, 0.0]
    waited = None
    for index, day in enumerate(days):
        is_recent = index >= EARLIER_DAYS
        length = today_share if index == len(days) - 1 else 1.0
        if (number := _number(day, label)) is not None and (day.status != INCOMPLETE or is_recent):
            # What lands while a trap is blind is counted when it sees again, and is no surge.
            caught[is_recent] += number
            watched[is_recent] += length + (waited or 0)
            waited = 0.0
        elif day.status == INCOMPLETE:
            waited = None
        elif waited is not None:
            waited += length
    if watched[0] < _LEAST_EARLIER_DAYS or not watched[1]:
        return None
    rise = Rise(caught[0] / watched[0], caught[1] / watched[1])
    if rise.now < factor * rise.before:
        return None
    # Were the rate the same, the recent part of the catch would be binomial.
    return rise if bdtrc(caught[1] - 1, sum(caught), watched[1] / sum(watched)) < _CHANCE else None


def _number(day: DayCount, label: str | None) -> int | None:
    return day.abstentions if label is None else (day.counts or {}).get(label)
