"""Fold stored messages into cards, days and catches. The order in which they come is no matter."""

from collections import defaultdict
from typing import NamedTuple

import sqlalchemy as sa

from trapline_fleet.intake.catches import CatchBook
from trapline_fleet.intake.reading import Abstained, CardEvent, Catches, Counts, Stored
from trapline_fleet.records import Card, Position, Tally, card_from, json_of, tally_from
from trapline_fleet.storage.tables import CARDS, DAYS

_OF_CATCHES = (Catches, Abstained)


class Entry(NamedTuple):
    """A message that has not been folded before."""

    message: Stored
    position: Position
    day: str


def fold(connection: sa.Connection, entries: list[Entry]) -> None:
    book = CatchBook(connection, (one for one, _, _ in entries if isinstance(one, _OF_CATCHES)))
    # Days are added to, so they need not be read until the changes are known.
    changes = _Changes()
    changes.count(book, -1)
    for message, position, day in entries:
        changes.take(message, position, day)
        if isinstance(message, _OF_CATCHES):
            book.take(message, position, day)
    changes.count(book, +1)

    for trap, card_id, state in CARDS.get(connection, changes.cards):
        _join_cards(changes.cards[trap, card_id], card_from(state))
    for day, trap, card_id, tally in DAYS.get(connection, changes.days):
        _add_tally(changes.days[day, trap, card_id], tally_from(tally))
    for tally in changes.days.values():
        tally.caught = {label: number for label, number in tally.caught.items() if number}
    book.save()
    CARDS.put(connection, ((*k, json_of(v)) for k, v in changes.cards.items()))
    DAYS.put(connection, ((*k, json_of(v)) for k, v in changes.days.items()))


class _Changes:
    def __init__(self) -> None:
        self.cards: defaultdict[tuple[str, str], Card] = defaultdict(Card)
        self.days: defaultdict[tuple[str, str, str], Tally] = defaultdict(Tally)

    def count(self, book: CatchBook, change: int) -> None:
        for key, catch in book.arrivals():
            tally = self.days[key]
            if catch.label:
                tally.caught[catch.label] = tally.caught.get(catch.label, 0) + change
            elif catch.abstention:
                tally.abstentions += change

    def take(self, message: Stored, position: Position, day: str) -> None:
        if type(message) is Counts:
            self._frame(message, position, day)
        elif type(message) is Catches and (total := message.card_total):
            card = self.cards[message.trap, message.card_id]
            _total(card, total.counts, total.abstentions, position)
        elif type(message) is CardEvent:
            self._card_event(message, position, day)

    def _frame(self, frame: Counts, position: Position, day: str) -> None:
        tally = self.days[day, frame.trap, frame.card_id or ""]
        if frame.quality == "ok":
            tally.usable += 1
            tally.sought.update(frame.new or ())
        else:
            tally.unusable += 1
        if frame.card_id and frame.card_total is not None:
            card = self.cards[frame.trap, frame.card_id]
            _total(card, frame.card_total, frame.abstentions.card_total, position)

    def _card_event(self, event: CardEvent, position: Position, day: str) -> None:
        is_first = event.event == "opened"
        if is_first:
            self.days[day, event.trap, event.card_id].is_first = True
        news = Card(position.time if is_first else None, is_merged=bool(event.merged_into))
        if event.event in ("opened", "closed", "reopened"):
            news.is_closed, news.changed_at = event.event == "closed", position
        _total(news, event.counts, event.abstentions, position)
        _join_cards(self.cards[event.trap, event.card_id], news)


def _total(card: Card, counts: dict[str, int] | None, unnamed: int | None, at: Position) -> None:
    if at.follows(card.counted_at):
        card.counts, card.abstentions, card.counted_at = counts, unnamed, at


def _join_cards(card: Card, other: Card) -> None:
    card.opened = min(filter(None, (card.opened, other.opened)), default=None)
    card.is_merged |= other.is_merged
    if other.changed_at and other.changed_at.follows(card.changed_at):
        card.is_closed, card.changed_at = other.is_closed, other.changed_at
    if other.counted_at:
        _total(card, other.counts, other.abstentions, other.counted_at)


def _add_tally(tally: Tally, other: Tally) -> None:
    tally.usable += other.usable
    tally.unusable += other.unusable
    tally.is_first |= other.is_first
    tally.sought |= other.sought
    tally.abstentions += other.abstentions
    for label, number in other.caught.items():
        tally.caught[label] = tally.caught.get(label, 0) + number
