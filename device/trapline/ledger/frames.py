"""Which photos the trap has dealt with."""

import json
import logging
from datetime import datetime

from sqlite_utils import Database

from trapline import clock
from trapline.cameras import Frame
from trapline.errors import PhotoError
from trapline.files import natural_key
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
        if frame.version and self._was_in_replaced_store(frame):
            outcome = "counted in the store that this one replaces"
        elif original := self._name_of_copy(frame, digest := frame.digest()):
            outcome = f"the same photo as {original}, which is stored"
        else:
            return digest
        log.info("%s: %s", frame.name, outcome)
        self.mark_done(frame, outcome)
        return None

    def is_trusted(self, frame: Frame) -> bool:
        """Whether its time can be believed, given its source's word and the frames before it."""
        return frame.is_dated and clock.is_plausible(frame.time) and not self._overtaken_by(frame)

    def check_order(self, frame: Frame) -> None:
        """Refuse a photo that has come late. One from a wrong clock is counted."""
        if not frame.is_dated or not clock.is_plausible(frame.time):
            return
        if (last := self._overtaken_by(frame)) and not _has_fallen_back(frame, last):
            raise PhotoError(
                f"taken at {clock.rfc3339(frame.time)}, which is older than the last frame "
                f"({clock.rfc3339(last)}); count it with `trapline count`"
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

    def distrust_before_leap(self, card_id: str, frame_id: int) -> None:
        """A card that is seen again months away was first seen under a wrong clock."""
        rows = self._db.execute(
            "SELECT id, time FROM frames WHERE +card_id = ? AND +clock_trusted AND quality = 'ok' "
            "AND id >= (SELECT min(id) FROM frames WHERE card_id = ?1) ORDER BY id DESC LIMIT 2",
            [card_id],
        ).fetchall()
        if len(rows) == 2 and rows[0][0] == frame_id:
            time, before = (clock.parse(text) for _, text in rows)
            if abs(time - before) > clock.LEAP:
                self._db.execute(
                    "UPDATE frames SET clock_trusted = 0 WHERE card_id = ? AND id < ? "
                    "AND abs(julianday(time) - julianday(?)) > ?",
                    [card_id, frame_id, rows[0][1], clock.LEAP.days],
                )

    def distrust_live(self, since: datetime, until: datetime) -> None:
        """Mark the frames that this machine's clock dated before it was put right."""
        self._db.execute(
            "UPDATE frames SET clock_trusted = 0 WHERE live AND time BETWEEN ? AND ?",
            [clock.rfc3339(since), clock.rfc3339(until)],
        )

    def _overtaken_by(self, frame: Frame) -> datetime | None:
        """Return the time of the last frame, if this one is older."""
        # A live capture is the latest, whatever the clock says.
        if frame.version is None:
            return None
        # A frame from a wrong clock does not count, or it could shut out all later ones.
        last = value(
            self._db,
            "SELECT time FROM frames WHERE clock_trusted AND time <= ? AND quality != 'frozen' "
            "ORDER BY time DESC LIMIT 1",
            clock.rfc3339(clock.now()),
        )
        return clock.parse(last) if last and clock.rfc3339(frame.time) < last else None

    def _was_in_replaced_store(self, frame: Frame) -> bool:
        until = fact(self._db, "replaces_until")
        if until and frame.is_dated and clock.is_plausible(frame.time):
            if clock.rfc3339(frame.time) >= until:
                return False
            if not _has_fallen_back(frame, clock.parse(until)):
                return True
        # Without a time to go by, it must have been there then, and not come later by its name.
        if bookmark := fact(self._db, "replaces_file"):
            name, written = json.loads(bookmark)
            was_there = frame.arrived is None or clock.rfc3339(frame.arrived) <= written
            return was_there and (not name or natural_key(frame.name) <= natural_key(name))
        return False

    def _name_of_copy(self, frame: Frame, digest: str) -> str | None:
        """A blind or frozen camera takes identical photos, and each of those is news."""
        return value(
            self._db,
            "SELECT name FROM frames WHERE digest = ?1 AND (time = ?2 OR "
            "quality IN ('ok', 'frozen') AND "
            f"(time > ?2 OR name = ?3 OR digest != ({_LAST_SIGHT.format('digest')})))",
            *(digest, clock.rfc3339(frame.time), frame.name),
        )


def _has_fallen_back(frame: Frame, last: datetime) -> bool:
    """Whether a frame that is older than the last one is so only by its camera's clock."""
    return frame.is_next or last - frame.time > clock.LEAP
