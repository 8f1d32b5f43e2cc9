"""Which photos the trap has dealt with."""

import logging
from datetime import datetime

from sqlite_utils import Database

from trapline import clock
from trapline.cameras import Frame
from trapline.errors import PhotoError
from trapline.ledger.store import fact, value

log = logging.getLogger(__name__)

_LAST_SIGHT = "SELECT {} FROM frames WHERE quality IN ('ok', 'frozen') ORDER BY id DESC LIMIT 1"


class FrameLog:
    def __init__(self, db: Database) -> None:
        self._db = db

    def is_done(self, version: str) -> bool:
        return value(self._db, "SELECT 1 FROM files WHERE version = ?", version) is not None

    def mark_done(self, frame: Frame, outcome: str) -> None:
        if frame.version:
            self._db.execute("INSERT OR REPLACE INTO files VALUES (?, ?)", [frame.version, outcome])

    def mark_blocked(self, card_id: str) -> None:
        """What passed for a fresh card was something in front of the lens."""
        self._db.execute(
            "UPDATE frames SET quality = 'blocked', coverage = NULL "
            "WHERE card_id = ? AND quality = 'ok'",
            [card_id],
        )

    def admit(self, frame: Frame) -> str | None:
        """Return its digest, or None if this store or the one that it replaces has counted it."""
        if frame.version and clock.rfc3339(frame.time) < (fact(self._db, "replaces_until") or ""):
            outcome = "counted in the store that this one replaces"
        elif original := self._name_of_copy(frame, digest := frame.digest()):
            outcome = f"the same photo as {original}, which is stored"
        else:
            return digest
        log.info("%s: %s", frame.name, outcome)
        self.mark_done(frame, outcome)
        return None

    def check_order(self, frame: Frame) -> None:
        """A live capture is the latest, whatever the clock says."""
        if frame.version is None or not clock.is_plausible(frame.time):
            return
        # A frame from a wrong clock does not count, or it could shut out all later ones.
        last = value(
            self._db,
            "SELECT time FROM frames WHERE clock_trusted AND time <= ? AND quality != 'frozen' "
            "ORDER BY time DESC LIMIT 1",
            clock.rfc3339(clock.now()),
        )
        if last and clock.rfc3339(frame.time) < last:
            raise PhotoError(
                f"taken at {clock.rfc3339(frame.time)}, which is older than the last frame "
                f"({last}); count it with `trapline count`"
            )

    def is_frozen(self, digest: str, picture: str) -> bool:
        """No two exposures are the same to the last bit."""
        last = self._db.execute(_LAST_SIGHT.format("digest, picture")).fetchone()
        return bool(last) and (digest == last[0] or picture == last[1])

    def last_live_time(self) -> datetime | None:
        """The last time that this machine's own clock gave a frame."""
        time = value(
            self._db,
            "SELECT time FROM frames WHERE live AND clock_trusted ORDER BY id DESC LIMIT 1",
        )
        return clock.parse(time) if time else None

    def add(self, frame: Frame, clock_trusted: bool, **columns: str | float | None) -> int:
        columns.update(
            name=frame.name,
            time=clock.rfc3339(frame.time),
            clock_trusted=clock_trusted and clock.is_plausible(frame.time),
            live=frame.version is None,
        )
        marks = ", ".join("?" * len(columns))
        added = self._db.execute(
            f"INSERT INTO frames ({', '.join(columns)}) VALUES ({marks})", list(columns.values())
        )
        assert added.lastrowid is not None
        return added.lastrowid

    def _name_of_copy(self, frame: Frame, digest: str) -> str | None:
        """A blind or frozen camera takes identical photos, and each of those is news."""
        return value(
            self._db,
            "SELECT name FROM frames WHERE digest = ?1 AND (time = ?2 OR "
            "quality IN ('ok', 'frozen') AND "
            f"(time > ?2 OR name = ?3 OR digest != ({_LAST_SIGHT.format('digest')})))",
            *(digest, clock.rfc3339(frame.time), frame.name),
        )
