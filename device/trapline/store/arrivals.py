"""The new catches that an alert counts, and their pictures."""

from datetime import datetime
from typing import Any, NamedTuple

from sqlite_utils import Database

from trapline import clock
from trapline.store.database import column, value

# The index of arrivals begins with the label, so all insects are looked up one label at a time.
_EACH_LABEL = "SELECT label AS kind FROM species UNION ALL SELECT NULL"


class Arrivals(NamedTuple):
    """The new catches from `start` up to, but without, `end`. By default, of every kind."""

    start: datetime
    end: datetime
    label: str | None = None
    abstention: str | None = None


def count_arrivals(db: Database, arrivals: Arrivals) -> int:
    source, values = _source(arrivals)
    return value(db, f"SELECT count(*) FROM {source}", *values)


def count_undated(db: Database, arrivals: Arrivals) -> int:
    """Count those of the arrivals whose first frame's time is not trusted."""
    source, values = _source(arrivals, "frames ON frames.id = first_frame_id AND NOT clock_trusted")
    return value(db, f"SELECT count(*) FROM {source}", *values)


def latest_crops(db: Database, arrivals: Arrivals, limit: int) -> list[bytes]:
    source, values = _source(arrivals, "crops ON catch_id = one.id")
    return column(db, f"SELECT jpeg FROM {source} ORDER BY caught DESC LIMIT ?", *values, limit)


def _source(arrivals: Arrivals, joined: str = "") -> tuple[str, list[Any]]:
    start, end, label, abstention = arrivals
    labels, values = ("SELECT ? AS kind", [label]) if label or abstention else (_EACH_LABEL, [])
    source = (
        f"({labels}) CROSS JOIN new_catches AS one {joined and f'CROSS JOIN {joined}'} "
        "WHERE label IS kind AND caught >= ? AND caught < ? AND (? IS NULL OR abstention = ?)"
    )
    return source, [*values, clock.rfc3339(start), clock.rfc3339(end), abstention, abstention]
