"""The trap's SQLite file, and how it is opened."""

import shutil
import sqlite3
import uuid
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from sqlite_utils import Database

from trapline.errors import StoreBusyError, StoreError
from trapline.files import make_folder
from trapline.ledger.migrations import MIGRATIONS, VERSION

FILE_NAME = "trap.db"


@contextmanager
def lock_store(state: Path) -> Iterator[None]:
    make_folder(state)
    try:
        lock = FileLock(state / "trap.lock").acquire(timeout=0)
    except Timeout:
        raise StoreBusyError(f"another trapline is running on {state}") from None
    with lock:
        yield


@contextmanager
def open_store(state: Path) -> Iterator[Database]:
    with lock_store(state), write_store(state) as db:
        yield db


@contextmanager
def write_store(state: Path) -> Iterator[Database]:
    """Open the store for its one writer, which holds the lock, creating or upgrading it."""
    with _connect(state, "rwc") as db:
        db.enable_wal()
        # A trap loses power without warning.
        db.execute("PRAGMA synchronous = FULL")
        db.execute("PRAGMA journal_size_limit = 4200000")
        db.execute("PRAGMA foreign_keys = ON")
        _migrate(db)
        yield db


@contextmanager
def read_store(state: Path) -> Iterator[Database]:
    """Open one consistent view of the store, also while a trap is running."""
    if not (state / FILE_NAME).is_file():
        raise StoreError(
            f"{state} is not a folder with a {FILE_NAME}; "
            "give the --state or --config of `trapline run`"
        )
    with _connect(state, "ro") as db, db.atomic():
        if _version(db) == 0:
            raise StoreError(f"{state / FILE_NAME} holds no trap's records")
        if _version(db) == VERSION:
            yield db
            return
        # Reading changes nothing, and an older Trapline may be running on it.
        with closing(sqlite3.connect(":memory:")) as copy:
            db.conn.backup(copy)
            upgraded = Database(copy, execute_plugins=False)
            _migrate(upgraded)
            yield upgraded


def value(db: Database, query: str, *values: object) -> Any:
    """The first column of the first row, or None."""
    row = db.execute(query, values).fetchone()
    return row[0] if row else None


def fact(db: Database, name: str) -> str:
    return value(db, "SELECT value FROM facts WHERE name = ?", name)


def set_fact(db: Database, name: str, text: str) -> None:
    db.execute("INSERT OR REPLACE INTO facts VALUES (?, ?)", [name, text])


@contextmanager
def _connect(state: Path, mode: str) -> Iterator[Database]:
    path = state / FILE_NAME
    try:
        with closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode={mode}", uri=True)) as link:
            db = Database(link, execute_plugins=False)
            if _version(db) > VERSION:
                raise StoreError(f"{path} was written by a newer Trapline; upgrade this one")
            yield db
    except sqlite3.DatabaseError as error:
        # SQLite calls most failures to grow a file "disk I/O error".
        cause = "the disk is full" if shutil.disk_usage(state).free < 1_000_000 else error
        raise StoreError(f"{path}: {cause}") from error


def _version(db: Database) -> int:
    return db.execute("PRAGMA user_version").fetchone()[0]


def _migrate(db: Database) -> None:
    for version in range(_version(db) + 1, VERSION + 1):
        with db.atomic():
            for statement in MIGRATIONS[version - 1].split(";"):
                db.execute(statement)
            if version == 1:
                set_fact(db, "store_id", str(uuid.uuid4()))
                set_fact(db, "timezone", "UTC")
            db.execute(f"PRAGMA user_version = {version}")
