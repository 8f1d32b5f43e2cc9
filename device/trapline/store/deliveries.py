"""The queue of notifications: a row for each alert and URL. A collector uses these queries too."""

import time
from typing import NamedTuple

from trapline.store.past_alerts import Sql

# Any more than these are sent in summaries, which have no pictures.
MOST_SENT_SINGLY = 20


class Held(NamedTuple):
    """An alert that is not yet known to be worth telling."""

    id: int
    trap: str
    condition: str
    detail: str | None
    raised: float
    is_trusted: bool
    cleared: float | None
    stored: float


class Notification(NamedTuple):
    title: str
    body: str
    jpeg: bytes | None = None


class Waiting(NamedTuple):
    id: int
    title: str
    body: str
    raised: float
    reached: str
    is_set_aside: bool


class Outcome(NamedTuple):
    """How one try to send went."""

    # Why it failed, or None if it arrived.
    cause: str | None
    # Digests of the recipients who have it by now, with spaces between them.
    reached: str = ""
    # The fault is with this message or one recipient, so other messages may still get through.
    is_set_aside: bool = False


def set_targets(sql: Sql, names: dict[str, str]) -> None:
    """Replace the URLs, which are given by digest. Nothing waits for one that is gone."""
    sql("DELETE FROM targets")
    for target, name in names.items():
        sql("INSERT INTO targets VALUES (:target, :name)", target=target, name=name)
    sql(
        "UPDATE deliveries SET state = 'unsent', cause = 'its URL was taken out of the settings' "
        "WHERE state IN ('held', 'waiting') AND target NOT IN (SELECT target FROM targets)"
    )
    _drop_pictures(sql)


def held_alerts(sql: Sql) -> list[Held]:
    rows = sql(
        f"SELECT {', '.join(Held._fields)} FROM past_alerts "
        "WHERE id IN (SELECT alert_id FROM deliveries WHERE state = 'held') ORDER BY id"
    )
    return [Held(*row) for row in rows]


def times_told(sql: Sql, alert: Held, within_s: float) -> int:
    """Count the notifications of the same condition, raised within this time of an alert."""
    [(number,)] = sql(
        "SELECT count(title) FROM past_alerts "
        "WHERE trap = :trap AND condition = :condition AND raised BETWEEN :first AND :last",
        trap=alert.trap,
        condition=alert.condition,
        first=alert.raised - within_s,
        last=alert.raised + within_s,
    )
    return number


def release(sql: Sql, alert_id: int, notification: Notification) -> None:
    """Give a held alert its notification, which then waits to be sent."""
    title, body, jpeg = notification
    query = "UPDATE past_alerts SET title = :title, body = :body WHERE id = :id"
    sql(query, id=alert_id, title=title, body=body)
    sql(
        "UPDATE deliveries SET state = 'waiting' WHERE alert_id = :id AND state = 'held'",
        id=alert_id,
    )
    if jpeg:
        sql("INSERT INTO alert_pictures VALUES (:id, :jpeg)", id=alert_id, jpeg=jpeg)
        _drop_pictures(sql)


def withhold(sql: Sql, alert_id: int, cause: str) -> None:
    query = "UPDATE deliveries SET state = 'unsent', cause = :cause WHERE alert_id = :id"
    sql(query, id=alert_id, cause=cause)


def waiting_for(sql: Sql, target: str, limit: int) -> list[Waiting]:
    """Return what waits for a URL, oldest first, with what it has refused at the end."""
    rows = sql(
        f"SELECT {', '.join(Waiting._fields)} FROM deliveries JOIN past_alerts ON id = alert_id "
        "WHERE state = 'waiting' AND target = :target ORDER BY is_set_aside, alert_id LIMIT :limit",
        target=target,
        limit=limit,
    )
    return [Waiting(*row) for row in rows]


def picture_of(sql: Sql, alert_id: int) -> bytes | None:
    rows = sql("SELECT jpeg FROM alert_pictures WHERE alert_id = :id", id=alert_id)
    return rows[0][0] if rows else None


def record_outcome(sql: Sql, target: str, alert_ids: list[int], outcome: Outcome) -> None:
    """Record a try to send some alerts. Recording it twice does no harm."""
    for alert_id in alert_ids:
        sql(
            "UPDATE deliveries SET state = :state, sent = :sent, cause = :cause, "
            "reached = :reached, is_set_aside = :is_set_aside "
            "WHERE alert_id = :id AND target = :target AND state = 'waiting'",
            id=alert_id,
            target=target,
            state="waiting" if outcome.cause else "sent",
            sent=None if outcome.cause else time.time(),
            **outcome._asdict() | {"is_set_aside": int(outcome.is_set_aside)},
        )
    _drop_pictures(sql)


def failing_targets(sql: Sql, stored_before: float) -> list[tuple[str, str]]:
    """Return the name of each URL that still fails to take an old alert, with the cause."""
    rows = sql(
        "SELECT name, max(cause) FROM deliveries JOIN past_alerts ON id = alert_id "
        "WHERE state = 'waiting' AND cause IS NOT NULL AND stored < :time GROUP BY 1 ORDER BY 1",
        time=stored_before,
    )
    return [(name, cause) for name, cause in rows]


def _drop_pictures(sql: Sql) -> None:
    sql(
        "DELETE FROM alert_pictures WHERE alert_id NOT IN (SELECT DISTINCT alert_id "
        "FROM deliveries WHERE state = 'waiting' ORDER BY 1 DESC LIMIT :kept)",
        kept=MOST_SENT_SINGLY,
    )
