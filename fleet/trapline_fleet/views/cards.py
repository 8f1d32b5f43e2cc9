"""A trap's cards, and the insects on them that have no name."""

import base64
import binascii
import json
from typing import Any

import sqlalchemy as sa

from trapline_fleet.records import Card, Trap, card_from
from trapline_fleet.storage.tables import CARDS, CATCHES, MESSAGES
from trapline_fleet.views.days import all_days


def cards_of(connection: sa.Connection, trap_id: str) -> dict[str, Card]:
    """Oldest first, without those that never were cards."""
    query = sa.select(CARDS.c.card_id, CARDS.c.state).where(CARDS.c.trap == trap_id)
    cards = [(id_, card_from(state)) for id_, state in connection.execute(query)]
    cards.sort(key=lambda pair: (pair[1].opened or counted(pair[1]) or 0, pair[0]))
    return {card_id: card for card_id, card in cards if not card.is_merged}


def labels_of(connection: sa.Connection, trap_id: str, trap: Trap) -> set[str]:
    """Without the names that a person gave and took back."""
    held = {label for card in cards_of(connection, trap_id).values() for label in card.counts or ()}
    if trap.labels - held:
        # A card's totals may lag behind the catches.
        held |= {label for day in all_days(connection, trap_id, trap) for label in day.counts or ()}
    return held


def counted(card: Card) -> float | None:
    """The time of its totals."""
    return card.counted_at.time if card.counted_at else None


def state_of(card_id: str, card: Card, trap: Trap) -> str:
    """A card is "left" if the trap went on to another without closing it, as when it lost its
    store. The next card may then be the same one, so their totals must not be added.
    """
    if card.is_closed:
        return "closed"
    frame, at = trap.store.last_frame, card.counted_at
    is_latest = at and at.store_id == trap.store_id and (not frame or at.seq >= frame.seq)
    return "open" if is_latest or (frame and frame.card_id == card_id) else "left"


def unnamed(
    connection: sa.Connection, trap_id: str, trap: Trap, limit: int, offset: int
) -> list[sa.Row[Any]]:
    """Newest first. One that a person has named since is left out."""
    query = (
        sa.select(CATCHES.table)
        .where(CATCHES.c.trap == trap_id, CATCHES.c.abstention.is_not(None))
        .where(CATCHES.c.card_id.not_in(trap.obstacles), CATCHES.c.renamed_in.is_(None))
        .order_by(CATCHES.c.named_at.desc().nulls_last(), CATCHES.c.catch_id)
    )
    return list(connection.execute(query.limit(limit).offset(offset)))


def crop_of(connection: sa.Connection, trap_id: str, store_id: str, seq: int) -> bytes | None:
    payload = connection.scalar(
        sa.select(MESSAGES.c.payload).where(
            MESSAGES.c.store_id == store_id,
            MESSAGES.c.seq == sa.literal(seq, sa.BigInteger),
            MESSAGES.c.trap == trap_id,
            MESSAGES.c.topic == "abstentions",
        )
    )
    try:
        return base64.b64decode(json.loads(payload or "{}").get("jpeg", "").encode())
    except binascii.Error:
        return None
