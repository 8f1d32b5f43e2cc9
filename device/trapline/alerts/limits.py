"""What is held against a limit, on a trap and on a collector alike.

The first photo after a blind spell shows all that landed during it. Those insects may not be held
against a shorter time as if they had landed within it.
"""

from datetime import timedelta
from typing import NamedTuple

from trapline.reports.days import LONGEST_DAY_H

DAY, WEEK = timedelta(days=1), timedelta(days=7)
_HOUR = timedelta(hours=1)


class Found(NamedTuple):
    """Some new insects, and the time in which they landed."""

    number: int
    landed_in: timedelta

    def within(self, span: timedelta) -> float:
        """Return how many must have landed within one span, however they were spread."""
        return self.number * (span / self.landed_in) if self.outlasts(span) else self.number

    def outlasts(self, span: timedelta) -> bool:
        return self.landed_in > span * (LONGEST_DAY_H / 24)

    def in_words(self, what: str, span: timedelta) -> str:
        if not self.outlasts(span):
            return f"{self.number} {what} in {_duration(span)}"
        mean = f"about {self.within(span):.0f} in {_duration(span)}"
        return f"{self.number} {what} in {_duration(self.landed_in)}, which is {mean}"


def highest(span: timedelta, *found: Found) -> Found:
    return max(found, key=lambda one: one.within(span))


def limit_detail(label: str | None, found: Found, span: timedelta, limit: int) -> str:
    what = f"new {label or 'insects of all kinds'}"
    return f"{found.in_words(what, span)}; your limit is {limit}"


def _duration(span: timedelta) -> str:
    return f"{span / _HOUR:.0f} hours" if span < 2 * DAY else f"{span / DAY:.0f} days"
