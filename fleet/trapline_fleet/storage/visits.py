"""Read and write the positions of cards without a camera, and their visits."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import contextmanager

import sqlalchemy as sa
from msgspec.json import Decoder, encode

from trapline_fleet.plain.exposures import joined
from trapline_fleet.plain.records import Exposure, Position, Visit
from trapline_fleet.storage.database import Database
from trapline_fleet.storage.tables import Table

POSITIONS = Table("positions", "id", "state")
VISITS = Table("visits", "id", "position_id counted_to exposures state")
_position_from, _visit_from = Decoder(Position).decode, Decoder(Visit).decode
_exposures_from = Decoder(list[Exposure]).decode
# More IDs than this are picked out of all rows, since a query holds only so many values.
_IDS_IN_A_QUERY = 500


@contextmanager
def changing_positions(database: Database) -> Iterator[sa.Connection]:
    """Open a transaction in which no other collector changes any position, visit or photo."""
    with database.writing(["/positions"]) as connection:
        yield connection


def read_positions(connection: sa.Connection) -> list[Position]:
    return list(map(_position_from, connection.scalars(sa.select(POSITIONS.c.state)).all()))


def find_position(connection: sa.Connection, position_id: str) -> Position | None:
    state = connection.scalar(sa.select(POSITIONS.c.state).where(POSITIONS.c.id == position_id))
    return _position_from(state) if state else None


def save_position(connection: sa.Connection, position: Position) -> None:
    """Store a position as its next version."""
    position.version += 1
    POSITIONS.put(connection, [(position.id, encode(position).decode())])


def find_visit(connection: sa.Connection, visit_id: str) -> Visit | None:
    state = connection.scalar(sa.select(VISITS.c.state).where(VISITS.c.id == visit_id))
    return _visit_from(state) if state else None


def save_visit(connection: sa.Connection, visit: Visit) -> None:
    exposures = encode([side for side in visit.caught if side]).decode()
    counted_to = visit.taken if visit.card else None
    row = visit.id, visit.position_id, counted_to, exposures, encode(visit).decode()
    VISITS.put(connection, [row])


def delete_visit(connection: sa.Connection, visit_id: str) -> None:
    connection.execute(sa.delete(VISITS.table).where(VISITS.c.id == visit_id))


def accepted_visits(
    connection: sa.Connection, position_id: str, limit: int | None = None, since: float = 0
) -> list[Visit]:
    """Return a position's accepted visits from a time on, newest first."""
    query = (
        sa.select(VISITS.c.state)
        .where(VISITS.c.position_id == position_id, VISITS.c.counted_to >= since)
        .order_by(VISITS.c.counted_to.desc())
    )
    return list(map(_visit_from, connection.scalars(query.limit(limit)).all()))


def waiting_visits(connection: sa.Connection) -> list[Visit]:
    """Return the visits that nobody has accepted or discarded yet, oldest first."""
    query = sa.select(VISITS.c.state).where(VISITS.c.counted_to.is_(None))
    return sorted(map(_visit_from, connection.scalars(query).all()), key=lambda one: one.taken)


def read_exposures(
    connection: sa.Connection, ids: Collection[str], since: float
) -> dict[str, list[Exposure]]:
    """Return each position's exposures that end after a time, oldest first and with no overlap."""
    query = sa.select(VISITS.c.position_id, VISITS.c.exposures).where(VISITS.c.counted_to > since)
    if len(ids) <= _IDS_IN_A_QUERY:
        query = query.where(VISITS.c.position_id.in_(ids))
    found: defaultdict[str, list[Exposure]] = defaultdict(list)
    for position_id, exposures in connection.execute(query.order_by(VISITS.c.counted_to)).all():
        found[position_id] += _exposures_from(exposures)
    return {id_: [one for one in joined(found[id_]) if one.end > since] for id_ in ids}
