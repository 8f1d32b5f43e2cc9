"""A trend of daily catches, as `chart.html` and `chart.js` draw it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from trapline.reports.days import DayCount

_PANELS = {"pest": "Pests", "beneficial": "Beneficials", "unspecified": "Other species"}
_UNNAMED = "Not named"
# For each label, its number on each day or None.
Panel = dict[str, list[int | None]]


class Event(NamedTuple):
    """A change of card, or a note."""

    date: str
    text: str
    is_card: bool = False


@dataclass(frozen=True)
class Trend:
    days: Sequence[DayCount]
    # By their titles.
    panels: dict[str, Panel]
    events: list[Event]

    def data(self) -> dict[str, Any]:
        return {
            "dates": [day.date for day in self.days],
            "blind": [day.counts is None for day in self.days],
            "panels": [list(panel.items()) for panel in self.panels.values()],
            "events": [event._asdict() for event in self.events],
        }


def trend_of(
    days: Sequence[DayCount], roles: Mapping[str, str], events: Sequence[Event] = ()
) -> Trend:
    """Arrange days into panels by role. `days` has every date in order, even without data."""
    by_role: dict[str, Panel] = {role: {} for role in _PANELS}
    seen = dict.fromkeys(label for day in days for label in day.counts or ())
    for label in dict.fromkeys([*(one for one in roles if one in seen), *seen]):
        series = by_role.get(roles.get(label, ""), by_role["unspecified"])
        series[label] = [day.number(label) for day in days]
    panels = {_PANELS[role]: series for role, series in by_role.items() if series}
    panels[_UNNAMED] = {"not named": [day.number(None) for day in days]}
    dates = {day.date for day in days}
    return Trend(days, panels, sorted(event for event in events if event.date in dates))
