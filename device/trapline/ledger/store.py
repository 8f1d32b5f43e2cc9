"""The trap's SQLite file: its tables, and how it is opened."""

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

FILE_NAME = "trap.db"

# Step N brings a store from version N - 1 to N. A released step never changes.
_MIGRATIONS = [
    """
    CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT NOT NULL);

    CREATE TABLE models (id TEXT PRIMARY KEY, labels TEXT NOT NULL);

    CREATE TABLE cards (
        number INTEGER PRIMARY KEY,
        id TEXT NOT NULL UNIQUE,
        opened TEXT NOT NULL,
        closed TEXT
    );

    CREATE TABLE frames (
        id INTEGER PRIMARY KEY,
        card_id TEXT REFERENCES cards (id),
        model_id TEXT NOT NULL REFERENCES models (id),
        name TEXT NOT NULL,
        digest TEXT NOT NULL,
        time TEXT NOT NULL,
        clock_trusted INTEGER NOT NULL,
        quality TEXT NOT NULL,
        width INTEGER NOT NULL,
        height INTEGER NOT NULL
    );
    CREATE INDEX frames_by_digest ON frames (digest);
    CREATE INDEX frames_by_card ON frames (card_id, model_id);
    CREATE INDEX trusted_frames_by_time ON frames (time) WHERE clock_trusted;

    CREATE TABLE catches (
        id TEXT PRIMARY KEY,
        card_id TEXT NOT NULL REFERENCES cards (id),
        first_frame_id INTEGER NOT NULL REFERENCES frames (id),
        already_there INTEGER NOT NULL,
        on_card INTEGER NOT NULL,
        label TEXT,
        abstention TEXT,
        taxon TEXT,
        confidence REAL NOT NULL,
        energy REAL NOT NULL,
        xmin REAL NOT NULL,
        ymin REAL NOT NULL,
        xmax REAL NOT NULL,
        ymax REAL NOT NULL,
        CHECK ((label IS NULL) != (abstention IS NULL))
    );
    CREATE INDEX catches_by_card ON catches (card_id, label);

    CREATE TABLE files (version TEXT PRIMARY KEY, outcome TEXT NOT NULL);

    CREATE TABLE alerts (condition TEXT PRIMARY KEY, raised TEXT NOT NULL);

    CREATE TABLE outbox (
        seq INTEGER PRIMARY KEY AUTOINCREMENT,
        topic TEXT NOT NULL,
        payload TEXT NOT NULL,
        retain INTEGER NOT NULL,
        sent INTEGER NOT NULL DEFAULT 0
    );
    CREATE INDEX unsent ON outbox (seq) WHERE NOT sent;
    """,
    """
    ALTER TABLE cards ADD opened_by TEXT NOT NULL DEFAULT 'trap';
    ALTER TABLE cards ADD follows TEXT REFERENCES cards (id);
    ALTER TABLE cards ADD merged_into TEXT REFERENCES cards (id);
    ALTER TABLE cards ADD state TEXT;
    UPDATE cards SET state = (
        SELECT json_object(
            'size', json_array(width, height), 'pose', json('[[1, 0, 0], [0, 1, 0], [0, 0, 1]]'),
            'model_id', model_id, 'colour', NULL, 'candidates', json_array()
        ) FROM frames WHERE card_id = cards.id AND quality = 'ok'
    );
    CREATE INDEX open_cards ON cards (id) WHERE closed IS NULL;

    ALTER TABLE frames ADD picture TEXT;
    ALTER TABLE frames ADD coverage REAL;

    ALTER TABLE catches ADD missed INTEGER NOT NULL DEFAULT 0;
    ALTER TABLE catches ADD views BLOB;

    CREATE TABLE memories (card_id TEXT PRIMARY KEY REFERENCES cards (id), maps BLOB NOT NULL);

    CREATE TABLE requests (id TEXT PRIMARY KEY, done INTEGER NOT NULL, answer TEXT NOT NULL);

    INSERT INTO facts VALUES ('trap_id', coalesce(
        (SELECT json_extract(payload, '$.trap') FROM outbox ORDER BY seq DESC LIMIT 1), 'trap'
    ));
    """,
]
VERSION = len(_MIGRATIONS)


@contextmanager
def open_store(state: Path) -> Iterator[Database]:
    """Open the store for its one writer, creating or upgrading it."""
    make_folder(state)
    try:
        lock = FileLock(state / "trap.lock").acquire(timeout=0)
    except Timeout:
        raise StoreBusyError(f"another trapline is running on {state}") from None
    with lock, _connect(state, "rwc") as db:
        db.enable_wal()
        # A trap loses power without warning.
        db.execute("PRAGMA synchronous = FULL")
        db.execute("PRAGMA foreign_keys = ON")
        _migrate(db)
        yield db


@contextmanager
def read_store(state: Path) -> Iterator[Database]:
    """Open one consistent view of the store, also while a trap is running."""
    if not (state / FILE_NAME).is_file():
        raise StoreError(
            f"{state} is not a folder with a {FILE_NAME}; give the --state of `trapline run`"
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
        raise StoreError(f"{path}: {error}") from error


def _version(db: Database) -> int:
    return db.execute("PRAGMA user_version").fetchone()[0]


def _migrate(db: Database) -> None:
    for version in range(_version(db) + 1, VERSION + 1):
        with db.atomic():
            for statement in _MIGRATIONS[version - 1].split(";"):
                db.execute(statement)
            if version == 1:
                set_fact(db, "store_id", str(uuid.uuid4()))
                set_fact(db, "timezone", "UTC")
            db.execute(f"PRAGMA user_version = {version}")
