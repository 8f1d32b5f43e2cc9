"""Fold stored messages into cards, days and catches, in whatever order they come."""

from collections import defaultdict
from datetime import tzinfo
from typing import NamedTuple

import sqlalchemy as sa

from trapline.messages.envelope import Message
from trapline.messages.kinds import Abstained, CardEvent, Catches, Counts
from trapline.reports.tally import Tally
from trapline_fleet.intake.catches import CatchBook
from trapline_fleet.records import CardRecord, Position, card_from, json_of, tally_from
from trapline_fleet.storage.tables import CARDS, DAYS

_OF_CATCHES = (Catches, Abstained)


class Entry(NamedTuple):
    """A message that has not been folded before."""

    trap: str
    message: Message | None
    position: Position
    day: str
    zone: tzinfo


def fold(connection: sa.Connection, entries: list[Entry]) -> None:
    of_catches = [(trap, one) for trap, one, *_ in entries if isinstance(one, _OF_CATCHES)]
    book = CatchBook(connection, of_catches)
    # Days are added to, so they need not be read until the changes are known.
    changes = _Changes()
    changes.count(book, -1)
    for trap, message, position, day, zone in entries:
        changes.take(trap, message, position, day)
        if isinstance(message, _OF_CATCHES):
            book.take(trap, message, position, day, zone)
    changes.count(book, +1)

    for trap, card_id, state in CARDS.get(connection, changes.cards):
        _join_cards(changes.cards[trap, card_id], card_from(state))
    for day, trap, card_id, tally in DAYS.get(connection, changes.days):
        changes.days[day, trap, card_id].add(tally_from(tally))
    book.save()
    CARDS.put(connection, ((*k, json_of(v)) for k, v in changes.cards.items()))
    DAYS.put(connection, ((*k, json_of(v)) for k, v in changes.days.items()))


class _Changes:
    def __init__(self) -> None:
        self.cards: defaultdict[tuple[str, str], CardRecord] = defaultdict(CardRecord)
        self.days: defaultdict[tuple[str, str, str], Tally] = defaultdict(Tally)

    def count(self, book: CatchBook, change: int) -> None:
        for key, catch in book.arrivals():
            if catch.label or catch.abstention:
                self.days[key].add_catches(catch.label, change)

    def take(self, trap: str, message: Message | None, position: Position, day: str) -> None:
        if type(message) is Counts:
            self._frame(trap, message, position, day)
        elif type(message) is Catches and (total := message.card_total):
            card = self.cards[trap, message.card_id]
            _total(card, total.counts, total.abstentions, position)
        elif type(message) is CardEvent:
            self._card_event(trap, message, position, day)

    def _frame(self, trap: str, frame: Counts, position: Position, day: str) -> None:
        tally = self.days[day, trap, frame.card_id or ""]
        tally.add_frames(frame.quality == "ok", list(frame.new or ()))
        tally.add_look(position.time if frame.quality == "ok" else None)
        if frame.card_id and frame.card_total is not None:
            card = self.cards[trap, frame.card_id]
            _total(card, frame.card_total, frame.abstentions.card_total, position)

    def _card_event(self, trap: str, event: CardEvent, position: Position, day: str) -> None:
        is_first = event.event == "opened"
        if is_first:
            self.days[day, trap, event.card_id].is_first = True
        news = CardRecord(position.time if is_first else None, is_merged=bool(event.merged_into))
        if event.event in ("opened", "closed", "reopened"):
            news.is_closed, news.changed_at = event.event == "closed", position
        _total(news, event.counts, event.abstentions, position)
        _join_cards(self.cards[trap, event.card_id], news)


def _total(
    card: CardRecord, counts: dict[str, int] | None, unnamed: int | None, at: Position
) -> None:
    if at.follows(card.counted_at):
        card.counts, card.abstentions, card.counted_at = counts, unnamed, at


def _join_cards(card: CardRecord, other: CardRecord) -> None:
    card.opened = min(filter(None, (card.opened, other.opened)), default=None)
    if other.changed_at and other.changed_at.follows(card.changed_at):
        card.is_closed, card.is_merged = other.is_closed, other.is_merged
        card.changed_at = other.changed_at
    if other.counted_at:
        _total(card, other.counts, other.abstentions, other.counted_at)
