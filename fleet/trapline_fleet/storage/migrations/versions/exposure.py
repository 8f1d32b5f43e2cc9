"""Give each day the times of its first and last usable photo, from the stored messages."""

import json
from collections.abc import Iterator
from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

import sqlalchemy as sa
from alembic import op
from pydantic import TypeAdapter

from trapline import clock

revision = "exposure"
down_revision = "plain"

_DAYS = sa.table("days", *map(sa.column, ("day", "trap", "card_id", "tally")))
_TIME = TypeAdapter(datetime)


def upgrade() -> None:
    connection = op.get_bind()
    for trap_id, state in connection.execute(sa.text("SELECT trap, state FROM traps")).all():
        of_trap = _DAYS.c.trap == trap_id
        rows = connection.execute(sa.select(_DAYS).where(of_trap))
        days = {(day, card_id): json.loads(tally) for day, _, card_id, tally in rows}
        for day, card_id, time in _looks(connection, trap_id, json.loads(state)):
            if tally := days.get((day, card_id)):
                tally["first"] = min(time, tally.get("first") or time)
                tally["last"] = max(time, tally.get("last") or time)
        connection.execute(sa.delete(_DAYS).where(of_trap))
        stored = [
            {"day": day, "trap": trap_id, "card_id": card_id, "tally": json.dumps(tally)}
            for (day, card_id), tally in days.items()
        ]
        op.bulk_insert(_DAYS, stored)


def _looks(
    connection: sa.Connection, trap_id: str, trap: dict[str, Any]
) -> Iterator[tuple[str, str, float]]:
    """Yield the day, card and time of each of a trap's usable frames whose time is trusted."""
    zone = ZoneInfo(trap["timezone"])
    query = "SELECT payload FROM messages WHERE store_id = :store AND trap = :id AND topic = :kind"
    for store_id in trap["stores"]:
        values = {"store": store_id, "id": trap_id, "kind": "counts"}
        for frame in map(json.loads, connection.scalars(sa.text(query), values)):
            time = _TIME.validate_python(frame["time"])
            if frame["quality"] == "ok" and frame["clock_trusted"] and clock.is_plausible(time):
                day = time.astimezone(zone).date().isoformat()
                yield day, frame["card_id"] or "", time.timestamp()
