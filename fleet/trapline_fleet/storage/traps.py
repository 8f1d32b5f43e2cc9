"""Read and change traps' records."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import NamedTuple

import sqlalchemy as sa

from trapline_fleet.records import Trap, json_of, trap_from
from trapline_fleet.storage.database import Database
from trapline_fleet.storage.tables import TRAPS


class Locked(NamedTuple):
    connection: sa.Connection
    # Those of the traps asked for that are known. Others of them may be added.
    traps: dict[str, Trap]
    # When to ask each trap for its missing messages, if it has any.
    ask_after: dict[str, float | None]


@contextmanager
def changing(database: Database, trap_ids: Collection[str]) -> Iterator[Locked]:
    """Lock and load some traps, and commit all changes to them when the block ends, or none."""
    with database.writing(trap_ids) as connection:
        rows = TRAPS.get(connection, [(trap_id,) for trap_id in trap_ids])
        traps = {trap_id: trap_from(state) for trap_id, _, state in rows}
        ask_after = {trap_id: time for trap_id, time, _ in rows}
        yield Locked(connection, traps, ask_after)
        TRAPS.put(
            connection,
            ((trap_id, ask_after.get(trap_id), json_of(trap)) for trap_id, trap in traps.items()),
        )


def read_traps(connection: sa.Connection, only: str | None = None) -> dict[str, Trap]:
    query = sa.select(TRAPS.c.trap, TRAPS.c.state).order_by(TRAPS.c.trap)
    rows = connection.execute(query if only is None else query.where(TRAPS.c.trap == only))
    return {trap_id: trap_from(state) for trap_id, state in rows.all()}
