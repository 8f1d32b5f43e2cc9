"""A trend of daily catches, as `chart.html` and `chart.js` draw it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from trapline.reports.days import DayCount

_PANELS = {"pest": "Pests", "beneficial": "Beneficials", "unspecified": "Other species"}
_UNNAMED = "Not named"


class Event(NamedTuple):
    """A change of card, or a note."""

    date: str
    text: str
    is_card: bool = False


@dataclass(frozen=True)
class Panel:
    title: str
    # A value for each day, or None.
    series: dict[str, list[int | None]]


@dataclass(frozen=True)
class Trend:
    days: Sequence[DayCount]
    panels: list[Panel]
    events: list[Event]

    def data(self) -> dict[str, Any]:
        return {
            "dates": [day.date for day in self.days],
            "blind": [day.counts is None for day in self.days],
            "panels": [list(panel.series.items()) for panel in self.panels],
            "events": [event._asdict() for event in self.events],
        }


def trend_of(
    days: Sequence[DayCount], roles: Mapping[str, str], events: Sequence[Event] = ()
) -> Trend:
    """Arrange days into panels by role. `days` has every date in order, even without data."""
    by_role: dict[str, dict[str, list[int | None]]] = {role: {} for role in _PANELS}
    seen = dict.fromkeys(label for day in days for label in day.counts or ())
    for label in (
        *(one for one in roles if one in seen),
        *(one for one in seen if one not in roles),
    ):
        series = by_role.get(roles.get(label, ""), by_role["unspecified"])
        series[label] = [(day.counts or {}).get(label) for day in days]
    panels = [Panel(_PANELS[role], series) for role, series in by_role.items() if series]
    panels.append(Panel(_UNNAMED, {"not named": [day.abstentions for day in days]}))
    dates = {day.date for day in days}
    return Trend(days, panels, sorted(event for event in events if event.date in dates))
