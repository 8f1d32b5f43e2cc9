"""Run a trap's queries about alerts on the fleet's database, and choose who sends them."""

import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Any

import sqlalchemy as sa
from filelock import FileLock, Timeout

from trapline.store.arrivals import Arrivals
from trapline.store.past_alerts import Sql
from trapline_fleet.storage.database import Database
from trapline_fleet.storage.tables import CATCHES

# Each night of each trap is an alert, though nobody is told of it.
ALERTS_KEPT = 100_000


def sql_on(connection: sa.Connection) -> Sql:
    def run(query: str, **values: object) -> Sequence[Any]:
        result = connection.execute(sa.text(query), values)
        return result.all() if result.returns_rows else []

    return run


@contextmanager
def sql_in(transaction: Callable[[], AbstractContextManager[sa.Connection]]) -> Iterator[Sql]:
    with transaction() as connection:
        yield sql_on(connection)


def last_alert_id(sql: Sql) -> int | None:
    return sql("SELECT max(id) FROM past_alerts")[0][0]


def has_targets(sql: Sql) -> bool:
    return bool(sql("SELECT 1 FROM targets"))


def pictured(
    connection: sa.Connection, trap_id: str, arrivals: Arrivals, limit: int
) -> Sequence[Any]:
    """Return the store and `seq` of the latest pictures of some arrivals."""
    start, end, label, abstention = arrivals
    query = sa.select(CATCHES.c.store_id, CATCHES.c.crop_seq).where(
        CATCHES.c.trap == trap_id,
        CATCHES.c.crop_seq > 0,
        CATCHES.c.day != "",
        CATCHES.c.named_at.between(start.timestamp(), end.timestamp()),
        CATCHES.c.label == label if label else CATCHES.c.abstention.is_not(None),
        CATCHES.c.abstention == abstention if abstention else sa.true(),
    )
    return connection.execute(query.order_by(CATCHES.c.named_at.desc()).limit(limit)).all()


@contextmanager
def sender_lock(database: Database) -> Iterator[Callable[[], object] | None]:
    """Become the one collector that sends notifications, or yield None if another is.

    What is yielded fails if the lock has been lost, as when the database's server restarts.
    """
    if not database.is_server:
        try:
            lock = FileLock(f"{database.name}.notify.lock", thread_local=False).acquire(timeout=0)
        except Timeout:
            yield None
            return
        with lock:
            yield lambda: None
        return
    with database.reading() as connection:

        def ask(question: sa.Select[Any]) -> object:
            answer = connection.scalar(question)
            # The lock outlasts a transaction, and an open one would keep old rows from vacuum.
            connection.commit()
            return answer

        key = zlib.crc32(f"trapline notify {database.fleet_id}".encode())
        try:
            is_ours = ask(sa.select(sa.func.pg_try_advisory_lock(key)))
            yield (lambda: ask(sa.select(1))) if is_ours else None
        finally:
            # The lock lasts as long as the connection, which so must not return to the pool.
            connection.invalidate()
