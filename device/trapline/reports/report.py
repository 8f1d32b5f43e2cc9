"""Catches by card and day."""

import json
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from typing import NamedTuple
from zoneinfo import ZoneInfo

from sqlite_utils import Database

from trapline import clock
from trapline.reports.days import (
    NO_DATE,
    UNDATED,
    DayCount,
    TimeSpan,
    clock_gaps,
    count_day,
    count_days,
    day_of,
    days_touched,
    with_gaps,
    without_doubtful_zeros,
)
from trapline.reports.hours import FrameTime, observed_hours
from trapline.reports.tally import Tally
from trapline.store.cards import CardRow, all_cards
from trapline.store.catches import Totals, card_totals, new_by_frame
from trapline.store.database import fact
from trapline.store.frames import FrameRow, frames_of, untrusted_spans
from trapline.store.sought import Sought
from trapline.store.species import labels_by_model


@dataclass(frozen=True)
class Day:
    """The new catches of one day. If no frame could have shown any, they are None and not zero."""

    date: str
    usable_frames: int
    unusable_frames: int
    observed_hours: float
    # False if the date comes from a clock that was wrong, or stands in for an unknown one.
    clock_trusted: bool
    counts: dict[str, int] | None
    abstentions: int | None
    # Of the trap's day on all its cards, unless this card has no data on it.
    day_status: str
    # The time in which these insects landed.
    exposed_hours: float

    @property
    def catch(self) -> DayCount:
        return DayCount(self.date, self.counts, self.abstentions, self.day_status)


@dataclass(frozen=True)
class CardReport:
    card_id: str
    # The card's first usable photo. This and the coverage are None until it has one.
    image: str | None
    opened: str
    closed: str | None
    counts: dict[str, int]
    abstentions: int
    coverage: float | None
    # The part of the totals that belongs to no day.
    already_there: Totals
    days: list[Day]


@dataclass(frozen=True)
class Report:
    timezone: str
    site: dict[str, str | float | None] | None
    cards: list[CardReport]
    days_before_first_card: list[Day]

    def as_json(self) -> str:
        return json.dumps(asdict(self, dict_factory=lambda one: without_doubtful_zeros(dict(one))))


class _Tallied(NamedTuple):
    """A card's frames and their tallies. Undated ones go by the date that their clock gave."""

    frames: list[FrameRow]
    dated: dict[str, Tally]
    undated: dict[str, Tally]


def build_report(db: Database) -> Report:
    zone, site = ZoneInfo(fact(db, "timezone")), json.loads(fact(db, "site") or "null")
    rows = all_cards(db)
    tallied = [_tally(db, row.id, zone) for row in rows]
    # A day on which the card was changed is whole if the two cards make it so together.
    judged = _judge(tallied, zone, clock_gaps(untrusted_spans(db)))
    statuses = {day.date: day.status for day in judged}
    cards = [
        _card(db, row, one.frames, _days(one, statuses, zone))
        for row, one in zip(rows, tallied, strict=True)
    ]
    return Report(zone.key, site, cards, _days(_tally(db, None, zone), statuses, zone))


def _card(db: Database, row: CardRow, frames: list[FrameRow], days: list[Day]) -> CardReport:
    totals = card_totals(db, row.id)
    usable = [frame for frame in frames if frame.quality == "ok"]
    image, coverage = (usable[0].name, usable[-1].coverage) if usable else (None, None)
    return CardReport(
        *(row.id, image, row.opened, row.closed, totals.counts, totals.abstentions, coverage),
        already_there=card_totals(db, row.id, "already_there"),
        days=days,
    )


def _tally(db: Database, card_id: str | None, zone: ZoneInfo) -> _Tallied:
    labels_of, sought, tally_of_frame = labels_by_model(db), Sought(db), {}
    card = _Tallied(frames_of(db, card_id), defaultdict(Tally), defaultdict(Tally))
    first = next((frame for frame in card.frames if frame.quality == "ok"), None)
    for frame in card.frames:
        time, is_usable = clock.parse(frame.time), frame.quality == "ok"
        tallies = card.dated if frame.clock_trusted else card.undated
        tally = tally_of_frame[frame.id] = tallies[day_of(time, True, zone)]
        taught = sought.in_frames(card_id or "", frame.id, frame.id)
        tally.add_frames(is_usable, labels_of[frame.model_id] + taught)
        tally.add_look(time.timestamp() if is_usable else None)
        tally.is_first |= frame is first
    for frame_id, label, number in new_by_frame(db, card_id):
        tally_of_frame[frame_id].add_catches(label, number)
    return card


def _judge(cards: list[_Tallied], zone: ZoneInfo, gaps: Iterable[TimeSpan] = ()) -> list[DayCount]:
    by_day = defaultdict(list)
    for card in cards:
        for day, tally in card.dated.items():
            by_day[day].append(tally)
    dates, now = with_gaps(by_day), clock.now().timestamp()
    return count_days(dates, by_day, zone, now, broken=days_touched(gaps, dates, zone))


def _days(card: _Tallied, statuses: dict[str, str], zone: ZoneInfo) -> list[Day]:
    dated = (frame for frame in card.frames if frame.clock_trusted)
    times = [FrameTime(clock.parse(frame.time), frame.quality == "ok") for frame in dated]
    observed = {str(day): round(hours, 2) for day, hours in observed_hours(times, zone).items()}
    days = []
    for own in _judge([card], zone):
        tally = card.dated.get(own.date, Tally())
        day = count_day(own.date, [tally], statuses.get(own.date, own.status), own.hours)
        hours = observed.get(own.date, 0.0)
        days.append(Day(own.date, tally.usable, tally.unusable, hours, True, *day[1:5]))
    for shown, tally in card.undated.items():
        day = count_day(UNDATED, [tally], NO_DATE)
        days.append(Day(shown, tally.usable, tally.unusable, 0.0, False, *day[1:5]))
    return sorted(days, key=lambda day: (day.date, not day.clock_trusted))
