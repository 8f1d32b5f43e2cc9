"""Decide whether a photo is counted, and whether its time is believed."""

import json
import logging
from datetime import datetime

from sqlite_utils import Database

from trapline import clock
from trapline.cameras import Frame
from trapline.errors import PhotoError
from trapline.files import natural_key
from trapline.store.database import fact
from trapline.store.frames import last_trusted, mark_done, name_of_copy

log = logging.getLogger(__name__)


class Admission:
    def __init__(self, db: Database) -> None:
        self._db = db

    def admit(self, frame: Frame) -> str | None:
        """Return a photo's digest, or None if this store or the one it replaces has counted it."""
        if frame.version and self._was_in_replaced_store(frame):
            outcome = "counted in the store that this one replaces"
        elif original := name_of_copy(
            self._db, digest := frame.digest(), clock.rfc3339(frame.time), frame.name
        ):
            outcome = f"the same photo as {original}, which is stored"
        else:
            return digest
        log.info("%s: %s", frame.name, outcome)
        mark_done(self._db, frame.version, outcome)
        return None

    def is_trusted(self, frame: Frame) -> bool:
        """Return whether a frame's time can be believed, given its source and earlier frames."""
        return frame.is_dated and clock.is_plausible(frame.time) and not self._overtaken_by(frame)

    def check_order(self, frame: Frame) -> None:
        """Refuse a photo that has come late, but not one that is old only by a wrong clock."""
        if not frame.is_dated or not clock.is_plausible(frame.time):
            return
        if (last := self._overtaken_by(frame)) and not _has_fallen_back(frame, last):
            raise PhotoError(
                f"taken at {clock.rfc3339(frame.time)}, which is older than the last frame "
                f"({clock.rfc3339(last)}); count it with `trapline count`"
            )

    def _overtaken_by(self, frame: Frame) -> datetime | None:
        """Return the time of the last frame, if this one is older."""
        # A live capture is the latest, whatever the clock says.
        if frame.version is None:
            return None
        # A frame from a wrong clock does not count, or it could shut out all later ones.
        last = last_trusted(self._db, clock.rfc3339(clock.now()), also_frozen=False)
        return last if last and clock.rfc3339(frame.time) < clock.rfc3339(last) else None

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


def _has_fallen_back(frame: Frame, last: datetime) -> bool:
    """Return whether a frame is older than the last one only because its clock fell back."""
    return frame.is_next or last - frame.time > clock.LEAP
