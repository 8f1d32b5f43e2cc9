"""Catches by card and day."""

import json
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from datetime import date, timedelta
from itertools import pairwise
from zoneinfo import ZoneInfo

from sqlite_utils import Database

from trapline import clock
from trapline.ledger.hours import Glance, observed_hours
from trapline.ledger.store import fact
from trapline.ledger.totals import Totals, card_totals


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
class Card:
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
    cards: list[Card]
    days_before_first_card: list[Day]


@dataclass
class _DayTally:
    usable: Counter[bool] = field(default_factory=Counter)
    caught: Counter[str | None] = field(default_factory=Counter)
    clock_trusted: bool = True
    # What the models that could have seen an arrival can name.
    labels: dict[str, None] = field(default_factory=dict)


def build_report(db: Database) -> Report:
    zone = ZoneInfo(fact(db, "timezone"))
    cards = []
    for card_id, opened, closed in db.execute(
        "SELECT id, opened, closed FROM cards WHERE merged_into IS NULL ORDER BY number"
    ):
        usable = "FROM frames WHERE card_id = ?1 AND quality = 'ok' ORDER BY id"
        image, coverage = db.execute(
            f"SELECT (SELECT name {usable}), (SELECT coverage {usable} DESC)", [card_id]
        ).fetchone()
        totals, before = card_totals(db, card_id), card_totals(db, card_id, "already_there")
        days = _days(db, card_id, zone)
        cards.append(
            Card(
                card_id,
                image,
                opened,
                closed,
                totals.counts,
                totals.abstentions,
                coverage,
                before,
                days,
            )
        )
    return Report(zone.key, json.loads(fact(db, "site") or "null"), cards, _days(db, None, zone))


def _days(db: Database, card_id: str | None, zone: ZoneInfo) -> list[Day]:
    models = db.execute("SELECT id, labels FROM models")
    labels_of = {model_id: dict.fromkeys(json.loads(labels)) for model_id, labels in models}
    tallies: dict[date, _DayTally] = defaultdict(_DayTally)
    tally_of_frame, glances, seen_before = {}, [], False
    for frame_id, model_id, text, trusted, usable in db.execute(
        "SELECT id, model_id, time, clock_trusted, quality = 'ok' FROM frames "
        "WHERE card_id IS ? ORDER BY id",
        [card_id],
    ):
        time = clock.parse(text)
        tally = tally_of_frame[frame_id] = tallies[time.astimezone(zone).date()]
        tally.usable[bool(usable)] += 1
        tally.clock_trusted &= bool(trusted)
        if usable and seen_before:
            tally.labels.update(labels_of[model_id])
        seen_before |= bool(usable)
        if trusted:
            glances.append(Glance(time, usable))
    for frame_id, label, number in db.execute(
        "SELECT first_frame_id, label, count(*) FROM catches "
        "WHERE card_id = ? AND NOT already_there AND NOT dismissed GROUP BY 1, 2",
        [card_id],
    ):
        tally_of_frame[frame_id].caught[label] += number

    # A day on which the trap was off must show as a gap, but a leap of the clock is no such days.
    for first, last in pairwise(sorted({one.time.astimezone(zone).date() for one in glances})):
        if last - first <= clock.LEAP:
            for passed in range((last - first).days):
                tallies.setdefault(first + timedelta(days=passed), _DayTally())
    hours = observed_hours(glances, zone)
    return [
        Day(
            day.isoformat(),
            usable_frames=tally.usable[True],
            unusable_frames=tally.usable[False],
            observed_hours=round(hours.get(day, 0.0), 2),
            clock_trusted=tally.clock_trusted,
            counts={
                label: tally.caught[label] for label in (*tally.labels, *filter(None, tally.caught))
            }
            if tally.labels
            else None,
            abstentions=tally.caught[None] if tally.labels else None,
        )
        for day, tally in sorted(tallies.items())
    ]
