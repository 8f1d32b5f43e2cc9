"""A trend of daily catches, as `chart.html` and `chart.js` draw it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from trapline.reports.days import MEANINGS, NO_DATA, WHOLE, DayCount

_PANELS = {"pest": "Pests", "beneficial": "Beneficials", "unspecified": "Other species"}
_UNNAMED = "Not named"
# Of species.css.
_COLOURS = 7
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
    # Those after the last day are drawn at the edge.
    events: list[Event]
    # The name of each series' colour, panel by panel.
    colours: list[list[str]]

    @property
    def remarks(self) -> list[str]:
        """Say of each day why it is not whole. A whole day's remark is empty."""
        return [_remark(day) for day in self.days]

    def data(self) -> dict[str, Any]:
        return {
            "dates": [day.date for day in self.days],
            "blind": [day.status == NO_DATA for day in self.days],
            "remarks": self.remarks,
            "colours": self.colours,
            "panels": [list(panel.items()) for panel in self.panels.values()],
            "events": [event._asdict() for event in self.events],
        }


def styles_of(roles: Mapping[str, str]) -> dict[str, tuple[str, str]]:
    """Return each species' role and its colour's name, which it keeps as others are added."""
    return {
        label: (role, f"species-{number % _COLOURS}")
        for number, (label, role) in enumerate(roles.items())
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
    styles = styles_of(dict.fromkeys((*roles, *seen), ""))
    colours = [[styles[label][1] for label in series] for series in panels.values()]
    panels[_UNNAMED] = {"not named": [day.number(None) for day in days]}
    dates = {day.date for day in days}
    shown = (one for one in events if one.date in dates or _is_later_note(one, days))
    return Trend(days, panels, sorted(shown), [*colours, ["unnamed"]])


def _is_later_note(event: Event, days: Sequence[DayCount]) -> bool:
    return not event.is_card and bool(days) and event.date > days[-1].date


def _remark(day: DayCount) -> str:
    if day.status == WHOLE:
        return ""
    return MEANINGS[day.status] + (f" ({_duration(day.hours)})" if day.hours else "")


def _duration(hours: float) -> str:
    if hours < 1:
        return f"{60 * hours:.0f} min"
    return f"{hours:.0f} h" if hours < 72 else f"{hours / 24:.0f} days"
