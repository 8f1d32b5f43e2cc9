"""Look up what a request names."""

from zoneinfo import ZoneInfo

import sqlalchemy as sa
from flask import abort, request

from trapline_fleet.plain.records import Position, Visit
from trapline_fleet.storage.tables import fact
from trapline_fleet.storage.visits import find_position, find_visit


def asked(name: str) -> str:
    """Return a query parameter without NULs, which PostgreSQL refuses and no ID has."""
    return request.args.get(name, "").replace("\0", "\ufffd")


def asked_position(connection: sa.Connection) -> Position:
    return find_position(connection, asked("id")) or abort(404, "There is no such position.")


def asked_visit(connection: sa.Connection) -> tuple[Position, Visit]:
    visit = find_visit(connection, asked("id"))
    if visit and (position := find_position(connection, visit.position_id)):
        return position, visit
    abort(404, "That upload has been discarded, so it is in no count. Send the photo again.")


def zone_of(connection: sa.Connection) -> ZoneInfo:
    return ZoneInfo(fact(connection, "timezone") or "UTC")
