"""The mean of some traps' figures, which mixes only those that are alike."""

from collections import Counter
from collections.abc import Sequence
from datetime import date

from trapline.reports.days import CATCH_UP, NO_DATA, PARTIAL, UNFINISHED, WHOLE
from trapline_fleet.views.weeks.calendar import DAY
from trapline_fleet.views.weeks.figures import UNCOUNTED, Figure


def mean_of(figures: Sequence[Figure]) -> Figure:
    """Average the whole figures, or else those that are watched so far, or else all that are known.

    Any other figure joins them if it is higher than their mean, so that no outbreak is left out.
    """
    known = [one for one in figures if one.status not in (NO_DATA, UNCOUNTED)]
    if not known:
        is_uncounted = figures and all(one.status == UNCOUNTED for one in figures)
        return Figure(status=UNCOUNTED if is_uncounted else NO_DATA)
    until = None
    if any(one.until for one in known):
        until = _commonest_end(Counter(one.until for one in known))
        known = [one for one in known if ends_with(one.until, until)]
    statuses = {one.status for one in known}
    best = next((one for one in (WHOLE, UNFINISHED) if one in statuses), None)
    if best and len(statuses) > 1:
        least = _mean([one for one in known if one.status == best])
        known = [one for one in known if one.status == best or (one.a_week or 0) > least]
        statuses = {one.status for one in known}
    cards = sum(one.cards for one in known)
    read_on = max((one.read_on for one in known if one.read_on), default=None)
    mean = Figure(_mean(known), WHOLE, traps=len(known), cards=cards, read_on=read_on, until=until)
    if statuses == {WHOLE}:
        return mean
    kinds = statuses - {WHOLE}
    status = CATCH_UP if CATCH_UP in kinds else UNFINISHED if kinds == {UNFINISHED} else PARTIAL
    return mean._replace(number=mean.number or None, status=status)


def ends_with(until: date | None, end: date | None) -> bool:
    """Return whether a figure is of the days up to an end. A round of the cards may take two."""
    return end - DAY <= until <= end if until and end else until == end


def _commonest_end(ends: Counter[date | None]) -> date | None:
    def support(end: date | None) -> tuple[int, date]:
        return sum(n for until, n in ends.items() if ends_with(until, end)), end or date.max

    return max(ends, key=support)


def _mean(figures: Sequence[Figure]) -> float:
    return sum(one.a_week or 0 for one in figures) / len(figures)
