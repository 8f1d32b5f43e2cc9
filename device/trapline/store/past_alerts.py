"""Every alert that was raised, and what became of it.

A collector has the same tables, so these queries suit both SQLite and PostgreSQL. Times are
seconds since 1970.
"""

import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from datetime import datetime, timezone
from typing import Any, NamedTuple

from sqlite_utils import Database

from trapline import clock

# Runs a query with named values, inside its caller's transaction, and returns the rows.
Sql = Callable[..., Sequence[Any]]


class Raising(NamedTuple):
    # Empty on a trap, and for a collector's own alerts.
    trap: str
    condition: str
    detail: str | None
    raised: float
    is_trusted: bool = True
    cleared: float | None = None


class Delivery(NamedTuple):
    """What became of an alert at one URL."""

    target: str
    # "held" until it is known to be worth telling, then "waiting", then "sent" or "unsent".
    state: str
    time: str | None
    # Why the last try failed, or why it will not be sent.
    cause: str | None


class PastAlert(NamedTuple):
    id: int
    condition: str
    detail: str | None
    raised: str
    is_trusted: bool
    cleared: str | None
    # Empty if no URL was set.
    deliveries: list[Delivery]


def sql_of(db: Database) -> Sql:
    return lambda query, **values: db.execute(query, values).fetchall()


def open_alert(sql: Sql, alert: Raising, kept: int) -> None:
    """Record an alert with a delivery for each URL, and forget those before the last `kept`."""
    [(alert_id,)] = sql(
        "INSERT INTO past_alerts (trap, condition, detail, raised, is_trusted, cleared, stored) "
        "VALUES (:trap, :condition, :detail, :raised, :is_trusted, :cleared, :stored) RETURNING id",
        **alert._asdict() | {"is_trusted": int(alert.is_trusted), "stored": time.time()},
    )
    sql(
        "INSERT INTO deliveries (alert_id, target, name, state) "
        "SELECT :id, target, name, 'held' FROM targets",
        id=alert_id,
    )
    if alert_id > kept:
        oldest = "FROM past_alerts WHERE id <= :last AND cleared IS NOT NULL"
        sql(f"DELETE FROM deliveries WHERE alert_id IN (SELECT id {oldest})", last=alert_id - kept)
        sql(f"DELETE {oldest}", last=alert_id - kept)


def close_alert(sql: Sql, trap: str, condition: str, cleared: float) -> bool:
    """Record that an alert has passed, and return whether anyone was to be told of it."""
    rows = sql(
        "UPDATE past_alerts SET cleared = :cleared "
        "WHERE trap = :trap AND condition = :condition AND cleared IS NULL RETURNING title",
        trap=trap,
        condition=condition,
        cleared=cleared,
    )
    return any(title for (title,) in rows)


def open_alerts(sql: Sql) -> dict[tuple[str, str], float]:
    """Return when each alert that has not passed was raised, by its trap and condition."""
    rows = sql("SELECT trap, condition, raised FROM past_alerts WHERE cleared IS NULL")
    return {(trap, condition): raised for trap, condition, raised in rows}


def alert_history(db: Database, limit: int, before_id: int | None = None) -> list[PastAlert]:
    """Return a trap's latest alerts, or those before one of them, newest first."""
    rows = db.execute(
        "SELECT id, condition, detail, raised, is_trusted, cleared FROM past_alerts "
        "WHERE id < coalesce(?, 9e18) ORDER BY id DESC LIMIT ?",
        [before_id, limit],
    ).fetchall()
    deliveries = defaultdict(list)
    for alert_id, name, state, sent, cause in db.execute(
        "SELECT alert_id, name, state, sent, cause FROM deliveries "
        "WHERE alert_id BETWEEN ? AND ? ORDER BY name",
        [rows[-1][0], rows[0][0]] if rows else [0, 0],
    ):
        deliveries[alert_id].append(Delivery(name, state, sent and _text(sent), cause))
    return [
        PastAlert(id_, name, detail, _text(start), bool(trust), end and _text(end), deliveries[id_])
        for id_, name, detail, start, trust, end in rows
    ]


def _text(seconds: float) -> str:
    return clock.rfc3339(datetime.fromtimestamp(seconds, timezone.utc))
