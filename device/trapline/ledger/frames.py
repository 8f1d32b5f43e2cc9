"""Which photos the trap has dealt with."""

from datetime import datetime

from sqlite_utils import Database

from trapline import clock
from trapline.cameras import Frame
from trapline.ledger.store import value


class FrameLog:
    def __init__(self, db: Database) -> None:
        self._db = db

    def is_done(self, version: str) -> bool:
        return value(self._db, "SELECT 1 FROM files WHERE version = ?", version) is not None

    def mark_done(self, frame: Frame, outcome: str) -> None:
        self._db.execute("INSERT OR REPLACE INTO files VALUES (?, ?)", [frame.version, outcome])

    def name_of_copy(self, frame: Frame, digest: str) -> str | None:
        """The name under which the very same photo was recorded, if it was.

        A blind or frozen camera takes identical photos, and each of those is news.
        """
        return value(
            self._db,
            "SELECT name FROM frames WHERE digest = ?1 AND (time = ?2 OR "
            "quality IN ('ok', 'frozen') AND "
            f"(time > ?2 OR name = ?3 OR digest != ({_LAST_SIGHT.format('digest')})))",
            *(digest, clock.rfc3339(frame.time), frame.name),
        )

    def is_frozen(self, digest: str, picture: str) -> bool:
        """No two exposures are the same to the last bit."""
        last = self._db.execute(_LAST_SIGHT.format("digest, picture")).fetchone()
        return bool(last) and (digest == last[0] or picture == last[1])

    def last_time(self) -> datetime | None:
        """A frame from a wrong clock does not count, or it could shut out all later ones."""
        time = value(
            self._db,
            "SELECT time FROM frames WHERE clock_trusted AND time <= ? AND quality != 'frozen' "
            "ORDER BY time DESC LIMIT 1",
            clock.rfc3339(clock.now()),
        )
        return clock.parse(time) if time else None

    def add(self, frame: Frame, **columns: str | float | None) -> int:
        columns.update(
            name=frame.name,
            time=clock.rfc3339(frame.time),
            clock_trusted=clock.is_plausible(frame.time),
        )
        marks = ", ".join("?" * len(columns))
        added = self._db.execute(
            f"INSERT INTO frames ({', '.join(columns)}) VALUES ({marks})", list(columns.values())
        )
        assert added.lastrowid is not None
        return added.lastrowid


_LAST_SIGHT = "SELECT {} FROM frames WHERE quality IN ('ok', 'frozen') ORDER BY id DESC LIMIT 1"
