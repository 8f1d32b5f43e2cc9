"""Malformed messages are set aside with the reason, so that they hold up no others."""

import hashlib
import logging
from typing import NamedTuple

import sqlalchemy as sa

from trapline import clock
from trapline.messages.envelope import MAX_BYTES
from trapline_fleet.storage.queries import trim_rejects
from trapline_fleet.storage.tables import REJECTS

log = logging.getLogger(__name__)

# So that a broken publisher cannot fill the disk.
KEPT = 5_000
_MAX_REASON = 500


class Reject(NamedTuple):
    topic: str
    payload: bytes
    reason: str


def set_aside(connection: sa.Connection, rejects: list[Reject]) -> None:
    """Store rejects. One that comes again, as a retained one does, replaces its earlier copy."""
    if not rejects:
        return
    now = clock.rfc3339(clock.now())
    rows = {
        hashlib.sha256(topic.encode() + b"\0" + payload).hexdigest(): (
            _storable(topic),
            _storable(reason[:_MAX_REASON]),
            _storable(payload[:MAX_BYTES].decode(errors="backslashreplace")),
        )
        for topic, payload, reason in rejects
    }
    REJECTS.put(connection, ((digest, now, *row) for digest, row in rows.items()))
    trim_rejects(connection, KEPT)
    topic, reason, _ = next(iter(rows.values()))
    log.warning("set aside %d malformed, the first on %.300s: %s", len(rows), topic, reason)


def _storable(text: str) -> str:
    return text.replace("\0", "\\x00")
