"""Catches by card and day."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from zoneinfo import ZoneInfo

from sqlite_utils import Database

from trapline import clock
from trapline.ledger.store import fact
from trapline.ledger.totals import card_totals


@dataclass(frozen=True)
class Day:
    """The catches first seen on one day. With no usable frame, they are None and not zero."""

    date: str
    usable_frames: int
    unusable_frames: int
    # False if the date comes from a clock that was wrong.
    clock_trusted: bool
    counts: dict[str, int] | None
    abstentions: int | None


@dataclass(frozen=True)
class Card:
    card_id: str
    # The card's first photo.
    image: str
    opened: str
    closed: str | None
    counts: dict[str, int]
    abstentions: int
    days: list[Day]


@dataclass(frozen=True)
class Report:
    timezone: str
    cards: list[Card]
    days_before_first_card: list[Day]


@dataclass
class _DayTally:
    usable: Counter[bool] = field(default_factory=Counter)
    caught: Counter[str | None] = field(default_factory=Counter)
    clock_trusted: bool = True


def build_report(db: Database) -> Report:
    zone = ZoneInfo(fact(db, "timezone"))
    tallies: dict[str | None, dict[str, _DayTally]] = defaultdict(lambda: defaultdict(_DayTally))
    tally_of_frame, first_image = {}, {}
    frames = db.execute(
        "SELECT id, card_id, name, time, clock_trusted, quality FROM frames ORDER BY id DESC"
    )
    for frame_id, card_id, name, time, trusted, quality in frames:
        date = clock.parse(time).astimezone(zone).date().isoformat()
        tally_of_frame[frame_id] = tallies[card_id][date]
        tally_of_frame[frame_id].usable[quality == "ok"] += 1
        tally_of_frame[frame_id].clock_trusted &= bool(trusted)
        first_image[card_id] = name
    catches = db.execute("SELECT first_frame_id, label, count(*) FROM catches GROUP BY 1, 2")
    for frame_id, label, number in catches:
        tally_of_frame[frame_id].caught[label] += number

    cards = []
    for card_id, opened, closed in db.execute(
        "SELECT id, opened, closed FROM cards ORDER BY number"
    ):
        totals = card_totals(db, card_id)
        days = _days(tallies[card_id], list(totals.counts))
        cards.append(Card(card_id, first_image[card_id], opened, closed, **vars(totals), days=days))
    return Report(zone.key, cards, _days(tallies[None], []))


def _days(tallies: dict[str, _DayTally], labels: list[str]) -> list[Day]:
    return [
        Day(
            date,
            usable_frames=tally.usable[True],
            unusable_frames=tally.usable[False],
            clock_trusted=tally.clock_trusted,
            counts={label: tally.caught[label] for label in labels} if tally.usable[True] else None,
            abstentions=tally.caught[None] if tally.usable[True] else None,
        )
        for date, tally in sorted(tallies.items())
    ]
