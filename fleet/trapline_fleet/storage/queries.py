"""Every query of the fleet's tables that is not a look-up by key."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import sqlalchemy as sa

from trapline.reports.days import UNDATED
from trapline.reports.tally import Tally
from trapline_fleet.records import Trap
from trapline_fleet.storage.tables import CARDS, CATCHES, DAYS, MESSAGES, REJECTS, TRAPS

# Date, then card.
Tallies = dict[str, dict[str, Tally]]
_MESSAGES_AT_ONCE = 2_000


def drop_tallies(connection: sa.Connection, trap_id: str) -> None:
    """Delete everything about a trap that follows from its messages."""
    for table in (CARDS, DAYS, CATCHES):
        connection.execute(sa.delete(table.table).where(table.c.trap == trap_id))


def unnamed(
    connection: sa.Connection, trap_id: str, trap: Trap, limit: int, offset: int
) -> list[sa.Row[Any]]:
    """Return the insects that still have no name, the latest caught first.

    Each has a `date`, which is None if its trap's clock was wrong. One that was on the card
    already has the date of the card's first photo.
    """
    opened = (
        sa.select(DAYS.c.card_id, sa.func.min(DAYS.c.day).label("day"))
        .where(DAYS.c.trap == trap_id)
        .group_by(DAYS.c.card_id)
        .subquery()
    )
    day = sa.func.coalesce(sa.func.nullif(CATCHES.c.day, ""), opened.c.day)
    date = sa.func.nullif(day, UNDATED).label("date")
    query = (
        sa.select(CATCHES.table, date)
        .outerjoin(opened, opened.c.card_id == CATCHES.c.card_id)
        .where(CATCHES.c.trap == trap_id, CATCHES.c.abstention.is_not(None))
        .where(CATCHES.c.card_id.not_in(trap.obstacles), CATCHES.c.renamed_in.is_(None))
        .order_by(date.desc().nulls_last(), CATCHES.c.first_seq.desc(), CATCHES.c.catch_id)
    )
    return list(connection.execute(query.limit(limit).offset(offset)))


def stored_messages(
    connection: sa.Connection, trap_id: str, store_id: str
) -> Iterator[Sequence[Any]]:
    """Yield the `seq`, kind and payload of a store's messages, a page at a time."""
    page = (
        sa.select(MESSAGES.c.seq, MESSAGES.c.topic, MESSAGES.c.payload)
        .where(MESSAGES.c.store_id == store_id, MESSAGES.c.trap == trap_id)
        .order_by(MESSAGES.c.seq)
        .limit(_MESSAGES_AT_ONCE)
    )
    last = 0
    while rows := connection.execute(page.where(MESSAGES.c.seq > last)).all():
        yield rows
        last = rows[-1].seq


def messages_at(connection: sa.Connection, store_id: str | None, seq: int) -> Sequence[Any]:
    """Return the messages with a `seq`: several, if cloned traps share the store's ID."""
    at = MESSAGES.c.store_id == store_id, MESSAGES.c.seq == sa.literal(seq, sa.BigInteger)
    return connection.execute(sa.select(MESSAGES.table).where(*at)).all()


def traps_to_ask(connection: sa.Connection, until: float, limit: int | None = None) -> list[str]:
    due = sa.select(TRAPS.c.trap).where(TRAPS.c.ask_after <= until).order_by(TRAPS.c.ask_after)
    return list(connection.scalars(due.limit(limit)))


def latest_rejects(connection: sa.Connection, limit: int | None = None) -> Iterable[sa.Row[Any]]:
    query = sa.select(*REJECTS.c.values()[1:]).order_by(REJECTS.c.received.desc()).limit(limit)
    return connection.execute(query.execution_options(yield_per=100))


def count_rejects(connection: sa.Connection) -> int | None:
    return connection.scalar(sa.select(sa.func.count()).select_from(REJECTS.table))


def trim_rejects(connection: sa.Connection, kept: int) -> None:
    older = sa.select(REJECTS.c.digest).order_by(REJECTS.c.received.desc()).offset(kept)
    connection.execute(sa.delete(REJECTS.table).where(REJECTS.c.digest.in_(older)))
