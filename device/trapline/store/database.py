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
from trapline.files import make_folder, nearest_existing
from trapline.store.schema import MIGRATIONS, OLDEST_VERSION, TABLES, VERSION, VIEWS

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
    """Open the store for its one writer, which holds the lock, and create it if it is new."""
    with _connect(state, "rwc") as db:
        db.enable_wal()
        # A trap loses power without warning.
        db.execute("PRAGMA synchronous = FULL")
        db.execute("PRAGMA journal_size_limit = 4200000")
        with db.atomic():
            if _version(db) == 0:
                _create(db)
            _migrate(db)
        db.execute("PRAGMA foreign_keys = ON")
        db.executescript(VIEWS)
        yield db


@contextmanager
def read_store(state: Path) -> Iterator[Database]:
    """Open one consistent view of the store, also while a trap is running."""
    if not (state / FILE_NAME).is_file():
        raise StoreError(
            f"{state} is not a folder with a {FILE_NAME}; "
            "give the --state or --config of `trapline run`"
        )
    with _connect(state, "ro") as db, closing(sqlite3.connect("")) as copy:
        if _version(db) == 0:
            raise StoreError(f"{state / FILE_NAME} holds no trap's records")
        if _version(db) < VERSION:
            # Only the writer may migrate the file, so a reader migrates a temporary copy.
            db.conn.backup(copy)
            db = Database(copy, execute_plugins=False)
            with db.atomic():
                _migrate(db)
        db.executescript(VIEWS)
        with db.atomic():
            yield db


def is_corruption(error: BaseException | None) -> bool:
    # sqlite3 raises a subclass for everything else, such as a full disk.
    return type(error) is sqlite3.DatabaseError


def damage_of(state: Path) -> str | None:
    """Check a store, and say what is wrong with it."""
    try:
        # Read-only: closing a writer would fold its log into the damaged file.
        with _connect(state, "ro") as db:
            verdict = value(db, "PRAGMA quick_check(1)")
    except StoreError as error:
        return str(error.__cause__) if is_corruption(error.__cause__) else None
    return None if verdict == "ok" else " ".join(verdict.split())


def file_bytes(db: Database) -> int:
    return value(db, "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size")


def used_bytes(db: Database) -> int:
    free = "SELECT freelist_count * page_size FROM pragma_freelist_count, pragma_page_size"
    return file_bytes(db) - value(db, free)


def column(db: Database, query: str, *values: object) -> list[Any]:
    return [row[0] for row in db.execute(query, values)]


def value(db: Database, query: str, *values: object) -> Any:
    """Return the first column of the first row, or None."""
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
            if 0 < _version(db) < OLDEST_VERSION:
                raise StoreError(
                    f"{path} has format {_version(db)}, from before Trapline 0.4.0, and cannot be "
                    "read. It is left as it is; give another --state"
                )
            yield db
    except sqlite3.DatabaseError as error:
        # SQLite calls most failures to grow a file "disk I/O error".
        cause = (
            "the disk is full"
            if shutil.disk_usage(nearest_existing(state)).free < 1_000_000
            else error
        )
        raise StoreError(f"{path}: {cause}") from error


def _version(db: Database) -> int:
    return db.execute("PRAGMA user_version").fetchone()[0]


def _create(db: Database) -> None:
    _run_script(db, TABLES)
    for name, text in (("store_id", uuid.uuid4()), ("timezone", "UTC"), ("trap_id", "trap")):
        set_fact(db, name, str(text))
    db.execute(f"PRAGMA user_version = {OLDEST_VERSION}")


def _migrate(db: Database) -> None:
    for version in range(_version(db) + 1, VERSION + 1):
        for script in sorted((MIGRATIONS / str(version)).glob("*.sql")):
            _run_script(db, script.read_text(encoding="utf-8"))
        db.execute(f"PRAGMA user_version = {version}")


def _run_script(db: Database, script: str) -> None:
    # `executescript` would commit the open transaction first.
    for statement in script.split(";"):
        db.execute(statement)
