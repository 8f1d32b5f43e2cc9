"""The tables, and reading and writing many rows at once. `migrations/` has their definitions."""

from collections.abc import Collection, Iterable, Sequence
from operator import itemgetter
from typing import Any
from zoneinfo import ZoneInfo

import sqlalchemy as sa
from msgspec.json import encode

Key = tuple[Any, ...]


class Table:
    """A table whose first columns are its key."""

    def __init__(self, name: str, keys: str, others: str) -> None:
        self.name, self._keys, self._others = name, keys.split(), others.split()
        self.columns = self._keys + self._others
        self.table = sa.table(name, *map(sa.column, self.columns))
        self.c = self.table.c
        self._insert = f"INSERT INTO {name} VALUES ({', '.join('?' * len(self.columns))})"

    # These are written for each driver: row by row through SQLAlchemy, or through psycopg's
    # `executemany`, storing a message costs several times more than receiving it.

    def get(self, connection: sa.Connection, keys: Collection[Key]) -> Sequence[Any]:
        """Return the rows whose keys are these, or begin with these."""
        if not keys:
            return []
        names = self._keys[: len(next(iter(keys)))]
        is_sqlite = connection.dialect.name == "sqlite"
        part = "json_extract(value, '$[{}]')" if is_sqlite else "(value ->> {})"
        match = " AND ".join(f"{key} = {part.format(i)}" for i, key in enumerate(names))
        # CROSS JOIN and OFFSET each force one look-up a key, where a planner might scan the table.
        query = (
            f"SELECT found.* FROM json_each(?) CROSS JOIN {self.name} AS found WHERE {match}"
            if is_sqlite
            else "SELECT found.* FROM json_array_elements(%s::json), "
            f"LATERAL (SELECT * FROM {self.name} WHERE {match} OFFSET 0) AS found"
        )
        return connection.exec_driver_sql(query, (encode(list(keys)).decode(),)).all()

    def put(self, connection: sa.Connection, rows: Iterable[Key]) -> None:
        """Insert rows, or replace those with the same key."""
        if not (rows := self._in_order(rows)):
            return
        changes = ", ".join(f"{name} = excluded.{name}" for name in self._others)
        upsert = f"ON CONFLICT ({', '.join(self._keys)}) DO UPDATE SET {changes}"
        if connection.dialect.name == "sqlite":
            connection.exec_driver_sql(f"{self._insert} {upsert}", rows)
        else:
            records = encode([dict(zip(self.columns, row, strict=True)) for row in rows])
            source = f"SELECT * FROM json_populate_recordset(NULL::{self.name}, %s::json)"
            query = f"INSERT INTO {self.name} {source} {upsert}"
            connection.exec_driver_sql(query, (records.decode(),))

    def add(self, connection: sa.Connection, rows: Iterable[Key]) -> None:
        """Insert rows whose keys are new, which is faster."""
        if not (rows := self._in_order(rows)):
            return
        if connection.dialect.name == "sqlite":
            connection.exec_driver_sql(self._insert, rows)
            return
        cursor: Any = connection.connection.cursor()
        with cursor, cursor.copy(f"COPY {self.name} FROM STDIN") as copy:
            for row in rows:
                copy.write_row(row)

    def _in_order(self, rows: Iterable[Key]) -> list[Key]:
        """Sort rows by key, so that each page of the index is visited once."""
        return sorted(rows, key=itemgetter(*range(len(self._keys))))


FACTS = Table("facts", "name", "value")
MESSAGES = Table("messages", "store_id seq trap", "topic payload")
REJECTS = Table("rejects", "digest", "received topic reason payload")
TRAPS = Table("traps", "trap", "ask_after state")
# These three follow from `messages`.
CARDS = Table("cards", "trap card_id", "state")
DAYS = Table("days", "day trap card_id", "tally")
CATCHES = Table(
    "catches",
    "trap catch_id store_id",
    "card_id day label abstention taxon named_by named_seq named_at crop_seq first_seq was "
    "renamed_in",
)


def fact(connection: sa.Connection, name: str) -> str:
    """Return a stored fact, or empty text if it was never set."""
    return connection.scalar(sa.select(FACTS.c.value).where(FACTS.c.name == name)) or ""


def fleet_zone(connection: sa.Connection) -> ZoneInfo:
    """Return the collector's time zone, which also serves for traps that have not told theirs."""
    return ZoneInfo(fact(connection, "timezone") or "UTC")
