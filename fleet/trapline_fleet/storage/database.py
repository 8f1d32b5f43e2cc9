"""Open the database, upgrade it, and keep its writers apart."""

import sqlite3
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import psycopg
import sqlalchemy as sa
from filelock import FileLock, Timeout

from trapline.errors import ConfigError, StoreBusyError, StoreError
from trapline.files import make_folder
from trapline_fleet.storage.tables import fact
from trapline_fleet.storage.upgrading import latest_version, upgrade, version_of

_URL_FORM = (
    "give an SQLite file's path or postgresql://USER@HOST:PORT/NAME, "
    "and percent-encode a password's signs"
)
# PostgreSQL's lock table is small, so traps share this many locks. Collectors' places follow.
_TRAP_LOCKS = 256
_FAULTS_OF_DATA = (
    sqlite3.DataError,
    sqlite3.IntegrityError,
    psycopg.DataError,
    psycopg.IntegrityError,
    psycopg.errors.ProgramLimitExceeded,
)
_LIBPQ_DEFAULTS = {
    "client_encoding": "utf8",
    "connect_timeout": "10",
    "keepalives_idle": "30",
    "tcp_user_timeout": "60000",
}


class UnavailableError(StoreError):
    """The database cannot be used for now, whatever is written to it."""


class Place(NamedTuple):
    number: int
    # Fails if the place has been lost, as when the database's server restarts.
    confirm: Callable[[], object]


class Database:
    def __init__(self, path_or_url: str, create: bool = False) -> None:
        url = _url_of(path_or_url)
        self.is_server = url.get_backend_name() == "postgresql"
        # Without the query, which may hold a password too.
        self.name = str(url.set(drivername="postgresql", query={}))
        if not self.is_server:
            self.name = str(url.database)
            if create:
                make_folder(Path(self.name).parent)
            elif not Path(self.name).is_file():
                raise StoreError(f"{self.name} is not a file; give the --db of `trapline collect`")
        self._closing, self._is_behind = ExitStack(), False
        self._engine = self._engine_of(url)
        try:
            if create:
                self._upgrade()
            else:
                self._prepare_to_read()
            with self._connection() as connection:
                self.fleet_id = fact(connection, "fleet_id")
        except BaseException:
            self.close()
            raise
        # Two fleets may share a server's database, in a schema each.
        self._lock_space = int(self.fleet_id[:7], 16)

    def close(self) -> None:
        self._closing.close()

    @contextmanager
    def reading(self) -> Iterator[sa.Connection]:
        """Open one consistent view, which holds up no writer."""
        with self._connection() as connection:
            if self.is_server:
                connection.execution_options(isolation_level="REPEATABLE READ")
            else:
                connection.exec_driver_sql("BEGIN")
            if self._is_behind:
                # The view is never committed, so this is undone when it ends.
                upgrade(connection, self.name)
            yield connection

    @contextmanager
    def writing(self, traps: Iterable[str] = ()) -> Iterator[sa.Connection]:
        """Open a transaction in which nobody else changes these traps."""
        with self._connection() as connection, connection.begin():
            if not self.is_server:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            elif locks := sorted({zlib.crc32(trap.encode()) % _TRAP_LOCKS for trap in traps}):
                # Or a collector whose machine vanished would hold up the others for hours.
                connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = '2min'")
                # In order, so that two writers never wait for each other.
                connection.exec_driver_sql(
                    "SELECT pg_advisory_xact_lock(%s::int, n) FROM unnest(%s::int[]) AS n",
                    (self._lock_space, locks),
                )
            yield connection

    @contextmanager
    def place(self) -> Iterator[Place]:
        """Hold the lowest free place among the collectors: a new one takes a dead one's."""
        with ExitStack() as stack:
            if self.is_server:
                connection = stack.enter_context(self._connection())
                connection.execution_options(isolation_level="AUTOCOMMIT")
                # The lock lasts as long as the connection, which so must not return to the pool.
                stack.callback(connection.invalidate)
                take = sa.func.pg_try_advisory_lock
                free = next(
                    number
                    for number in count()
                    if connection.scalar(sa.select(take(self._lock_space, _TRAP_LOCKS + number)))
                )
                yield Place(free, lambda: connection.exec_driver_sql("SELECT 1").all())
                return
            try:
                stack.enter_context(FileLock(f"{self.name}.lock").acquire(timeout=0))
            except Timeout:
                raise StoreBusyError(
                    f"another collector is running on {self.name}; several need PostgreSQL"
                ) from None
            yield Place(0, lambda: None)

    @contextmanager
    def _connection(self) -> Iterator[sa.Connection]:
        try:
            with self._engine.connect() as connection:
                yield connection
        except (sa.exc.DBAPIError, psycopg.Error) as error:
            cause = getattr(error, "orig", error)
            kind = StoreError if isinstance(cause, _FAULTS_OF_DATA) else UnavailableError
            if kind is UnavailableError:
                # A session can outlast its fault, as one begun while the server was read-only does.
                self._engine.dispose()
            raise kind(f"{self.name}: {' '.join(str(cause).split())}") from None

    def _upgrade(self) -> None:
        with self.writing() as connection:
            was_behind = upgrade(connection, self.name)
        if was_behind and not self.is_server:
            # Only now, since it changes a file that might have been someone else's.
            with self._connection() as connection:
                connection.exec_driver_sql("PRAGMA journal_mode = WAL")

    def _prepare_to_read(self) -> None:
        """Let an earlier release's database be read unchanged, as its collector may still run."""
        with self.reading() as connection:
            if (version := version_of(connection, self.name)) is None:
                raise StoreError(f"{self.name} is empty; run `trapline collect` on it first")
            self._is_behind = version != latest_version()
            if self._is_behind and not self.is_server:
                # A trial upgrade of the file itself would lock its collector out.
                copy = Path(self._closing.enter_context(TemporaryDirectory())) / "fleet.db"
                source: Any = connection.connection.driver_connection
                with closing(sqlite3.connect(copy)) as target:
                    source.backup(target)
                self._engine = self._engine_of(sa.URL.create("sqlite", database=str(copy)))

    def _engine_of(self, url: sa.URL) -> sa.Engine:
        engine = sa.create_engine(url, hide_parameters=True, pool_pre_ping=self.is_server)
        self._closing.callback(engine.dispose)
        if not self.is_server:
            sa.event.listen(engine, "connect", _prepare_sqlite)
        return engine


def _url_of(path_or_url: str) -> sa.URL:
    path: str | None = path_or_url
    if "://" in path_or_url:
        try:
            url = sa.make_url(path_or_url)
        except (sa.exc.ArgumentError, ValueError):
            raise ConfigError(f"db: {_URL_FORM}") from None
        # A bare @ in a password would put the rest of it in the host's name, and so in the log.
        if url.get_backend_name() in ("postgres", "postgresql") and path_or_url.count("@") <= 1:
            return url.set(drivername="postgresql+psycopg", query={**_LIBPQ_DEFAULTS, **url.query})
        path = url.database if url.get_backend_name() == "sqlite" else None
    if not path or path == ":memory:" or "password=" in path or "postgresql:" in path:
        raise ConfigError(f"db: {_URL_FORM}")
    return sa.URL.create("sqlite", database=str(Path(path).expanduser().resolve()))


def _prepare_sqlite(connection: sqlite3.Connection, _record: Any) -> None:
    # sqlite3's own transactions begin too late to cover a read and the write that follows it.
    connection.isolation_level = None
    # What has been acknowledged must outlive a power cut.
    connection.execute("PRAGMA synchronous = FULL")
    connection.execute("PRAGMA busy_timeout = 20000")
    connection.execute("PRAGMA cache_size = -64000")
