"""A trap's cards, and the insects on them that have no name."""

import base64
import binascii
import json
import time

import sqlalchemy as sa

from trapline_fleet.records import CardRecord, Trap, card_from
from trapline_fleet.storage.queries import messages_at
from trapline_fleet.storage.tables import CARDS
from trapline_fleet.views.days import all_days


def cards_of(connection: sa.Connection, trap_id: str) -> dict[str, CardRecord]:
    """Return a trap's cards, oldest first, without those that were merged into another."""
    cards = [(id_, card_from(state)) for _, id_, state in CARDS.get(connection, [(trap_id,)])]
    cards.sort(key=lambda pair: (pair[1].opened or totals_time(pair[1]) or 0, pair[0]))
    return {card_id: card for card_id, card in cards if not card.is_merged}


def labels_of(connection: sa.Connection, trap_id: str, trap: Trap) -> set[str]:
    """Return the labels that a trap's counts have, without those that a person took back."""
    held = {label for card in cards_of(connection, trap_id).values() for label in card.counts or ()}
    if trap.labels - held:
        # A card's totals may lag behind the catches.
        days = all_days(connection, trap_id, trap, time.time())
        held |= {label for day in days for label in day.counts or ()}
    return held


def totals_time(card: CardRecord) -> float | None:
    """Return the time of a card's totals."""
    return card.counted_at.time if card.counted_at else None


def state_of(card_id: str, card: CardRecord, trap: Trap) -> str:
    """Return "open", "closed", or "left" if the trap went on without closing the card.

    A trap that loses its store does so. Its next card may be the same one, so never add them up.
    """
    if card.is_closed:
        return "closed"
    frame, at = trap.store.last_frame, card.counted_at
    is_latest = at and at.store_id == trap.store_id and (not frame or at.seq >= frame.seq)
    return "open" if is_latest or (frame and frame.card_id == card_id) else "left"


def crop_of(connection: sa.Connection, trap_id: str, store_id: str, seq: int) -> bytes | None:
    rows = messages_at(connection, store_id, seq)
    payload = next((r.payload for r in rows if (r.trap, r.topic) == (trap_id, "abstentions")), None)
    try:
        return base64.b64decode(json.loads(payload or "{}").get("jpeg", "").encode())
    except binascii.Error:
        return None
