"""Look up what a request names."""

import sqlalchemy as sa
from flask import abort

from trapline_fleet.plain.records import Position, Visit
from trapline_fleet.storage.visits import find_position, find_visit
from trapline_fleet.web.asking import asked_text


def asked_position(connection: sa.Connection) -> Position:
    return find_position(connection, asked_text("id")) or abort(404, "There is no such position.")


def asked_visit(connection: sa.Connection) -> tuple[Position, Visit]:
    visit = find_visit(connection, asked_text("id"))
    if visit and (position := find_position(connection, visit.position_id)):
        return position, visit
    abort(404, "That upload has been discarded, so it is in no count. Send the photo again.")
