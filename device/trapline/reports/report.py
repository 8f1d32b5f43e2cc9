"""Catches by card and day."""

import json
from collections import defaultdict
from dataclasses import dataclass
from zoneinfo import ZoneInfo

from sqlite_utils import Database

from trapline import clock
from trapline.reports.days import UNDATED, Tally, count_day, day_of, with_gaps
from trapline.reports.hours import FrameTime, observed_hours
from trapline.store.cards import CardRow, all_cards
from trapline.store.catches import Totals, card_totals, new_by_frame
from trapline.store.database import fact
from trapline.store.frames import FrameRow, frames_of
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


def build_report(db: Database) -> Report:
    zone, site = ZoneInfo(fact(db, "timezone")), json.loads(fact(db, "site") or "null")
    cards = [_card(db, row, zone) for row in all_cards(db)]
    return Report(zone.key, site, cards, _days(db, None, frames_of(db, None), zone))


def _card(db: Database, row: CardRow, zone: ZoneInfo) -> CardReport:
    frames, totals = frames_of(db, row.id), card_totals(db, row.id)
    usable = [frame for frame in frames if frame.quality == "ok"]
    image, coverage = (usable[0].name, usable[-1].coverage) if usable else (None, None)
    return CardReport(
        *(row.id, image, row.opened, row.closed, totals.counts, totals.abstentions, coverage),
        already_there=card_totals(db, row.id, "already_there"),
        days=_days(db, row.id, frames, zone),
    )


def _days(db: Database, card_id: str | None, frames: list[FrameRow], zone: ZoneInfo) -> list[Day]:
    """Tally a card's frames. Undated ones are kept apart, by the date that their clock gave."""
    labels_of, tally_of_frame, frame_times = labels_by_model(db), {}, []
    tallies: dict[tuple[str, str], Tally] = defaultdict(Tally)
    sought = Sought(db)
    first = next((frame for frame in frames if frame.quality == "ok"), None)
    for frame in frames:
        time, is_usable = clock.parse(frame.time), frame.quality == "ok"
        day = day_of(time, frame.clock_trusted, zone)
        shown = day_of(time, True, zone) if day == UNDATED else day
        tally = tally_of_frame[frame.id] = tallies[shown, day]
        taught = sought.in_frames(card_id or "", frame.id, frame.id)
        tally.add_frames(is_usable, labels_of[frame.model_id] + taught)
        tally.is_first |= frame is first
        if frame.clock_trusted:
            frame_times.append(FrameTime(time, is_usable))
    for frame_id, label, number in new_by_frame(db, card_id):
        tally_of_frame[frame_id].add_catches(label, number)
    for day in with_gaps(day for _, day in tallies):
        tallies.setdefault((day, day), Tally())
    hours = {str(day): round(spent, 2) for day, spent in observed_hours(frame_times, zone).items()}
    return [
        Day(
            *(shown, tally.usable, tally.unusable, hours.get(day, 0.0), day != UNDATED),
            *count_day(day, [tally])[1:],
        )
        for (shown, day), tally in sorted(tallies.items())
    ]
