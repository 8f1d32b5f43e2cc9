"""Messages wait in the store until a broker has acknowledged them, and stay for `resend`."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import NamedTuple

from sqlite_utils import Database

from trapline import clock
from trapline.messages.envelope import Message, payload_of, topic_of
from trapline.store.database import fact, set_fact, value

_DROPPED_AT_ONCE = 200


class Stored(NamedTuple):
    # Its row. A message's own `seq` counts from the row at which the store got its ID.
    seq: int
    topic: str
    payload: str
    retain: bool


def last_row(db: Database) -> int:
    return value(db, "SELECT seq FROM sqlite_sequence WHERE name = 'outbox'") or 0


class Outbox:
    def __init__(self, db: Database, trap_id: str) -> None:
        self._db = db
        self.trap_id = trap_id
        self.store_id = fact(db, "store_id")
        self._rows_before = int(fact(db, "rows_before_store_id") or 0)
        # False while the system's clock is in doubt.
        self.clock_trusted = True
        self.alerts_added = 0
        self._frame_time: datetime | None = None

    @contextmanager
    def following_from(self, time: datetime, is_trusted: bool) -> Iterator[None]:
        """Give a frame's time and its trust to the messages that are added inside the block."""
        was_trusted = self.clock_trusted
        self._frame_time, self.clock_trusted = time, was_trusted and is_trusted
        try:
            yield
        finally:
            self._frame_time, self.clock_trusted = None, was_trusted

    def event_time(self) -> datetime:
        """Return the time of the frame in hand, or else the present."""
        return self._frame_time or clock.now()

    def add(self, message: Message, time: datetime) -> None:
        """Queue a message. Call this in the transaction that stores what the message reports."""
        seq = self.last_seq() + 1
        payload = payload_of(message, self.trap_id, self.store_id, time, self.clock_trusted, seq)
        self._db.execute(
            "INSERT INTO outbox (seq, topic, payload, retain, has_jpeg) VALUES (?, ?, ?, ?, ?)",
            [
                *(self._rows_before + seq, topic_of(self.trap_id, message.topic), payload),
                *(message.retain, hasattr(message, "jpeg")),
            ],
        )
        self.alerts_added += message.topic == "alerts"

    def last_seq(self) -> int:
        return last_row(self._db) - self._rows_before

    def renew_store_id(self) -> None:
        """Take a new ID and count `seq` from 1, as an old copy's next numbers are already used."""
        self.store_id, self._rows_before = str(uuid.uuid4()), self._rows_before + self.last_seq()
        set_fact(self._db, "store_id", self.store_id)
        set_fact(self._db, "rows_before_store_id", str(self._rows_before))

    def unsent(self, after_seq: int, limit: int) -> list[Stored]:
        return self._select("WHERE NOT sent AND seq > ? ORDER BY seq LIMIT ?", after_seq, limit)

    def last_retained(self) -> Stored | None:
        """Return the last retained message that a broker has acknowledged."""
        return next(iter(self._select("WHERE retain AND sent ORDER BY seq DESC LIMIT 1")), None)

    def everything(self) -> list[Stored]:
        return self._select("ORDER BY seq")

    def depth(self) -> int:
        return value(self._db, "SELECT count(*) FROM outbox WHERE NOT sent")

    def is_empty(self) -> bool:
        return not self.unsent(0, 1)

    def mark_sent(self, seqs: list[int]) -> None:
        with self._db.atomic():
            self._db.conn.executemany("UPDATE outbox SET sent = 1 WHERE seq = ?", zip(seqs))

    def mark_unsent(self, from_seq: int, to_seq: int) -> int:
        """Queue a range of messages again, and return how many of them are still stored."""
        rows = [self._rows_before + from_seq, self._rows_before + to_seq]
        return self._db.execute(
            "UPDATE outbox SET sent = 0 WHERE seq BETWEEN ? AND ?", rows
        ).rowcount

    def drop_oldest(self) -> bool:
        """Drop the oldest few thumbnails, or else delivered messages. Return whether any went."""
        oldest = "seq IN (SELECT seq FROM outbox WHERE {} ORDER BY seq LIMIT ?)"
        with self._db.atomic():
            # SQLite frees no page when rows shrink in place, so they are taken out and put back.
            stripped = self._db.execute(
                "SELECT seq, topic, json_set(payload, '$.jpeg', ''), retain, sent, 0 "
                f"FROM outbox WHERE {oldest.format('has_jpeg')}",
                [_DROPPED_AT_ONCE],
            ).fetchall()
            kind = "has_jpeg" if stripped else "sent"
            gone = self._db.execute(
                f"DELETE FROM outbox WHERE {oldest.format(kind)}", [_DROPPED_AT_ONCE]
            )
            self._db.conn.executemany("INSERT INTO outbox VALUES (?, ?, ?, ?, ?, ?)", stripped)
            return gone.rowcount > 0

    def _select(self, clauses: str, *values: int) -> list[Stored]:
        rows = self._db.execute(f"SELECT seq, topic, payload, retain FROM outbox {clauses}", values)
        return [Stored(seq, topic, payload, bool(retain)) for seq, topic, payload, retain in rows]
