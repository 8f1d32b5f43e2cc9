"""Messages wait in the store until a broker has acknowledged them."""

import json
from datetime import datetime
from typing import NamedTuple

from sqlite_utils import Database

from trapline import clock
from trapline.errors import ConfigError
from trapline.ledger.store import fact
from trapline.mqtt.messages import MAX_BYTES, Message, topic_of

SCHEMA_VERSION = 1


class Stored(NamedTuple):
    seq: int
    topic: str
    payload: str
    retain: bool


class Outbox:
    def __init__(self, db: Database, trap_id: str) -> None:
        self._db = db
        self.trap_id = trap_id
        self.store_id = fact(db, "store_id")

    def add(self, message: Message, time: datetime) -> None:
        """Call inside the transaction that stores what the message reports."""
        last = self._db.execute("SELECT seq FROM sqlite_sequence WHERE name = 'outbox'").fetchone()
        seq = last[0] + 1 if last else 1
        fields = {
            "schema": f"trapline/{message.topic}/{SCHEMA_VERSION}",
            "id": f"{self.store_id}:{seq}",
            "trap": self.trap_id,
            "store_id": self.store_id,
            "seq": seq,
            "time": clock.rfc3339(time),
            "clock_trusted": clock.is_plausible(time),
            **message.model_dump(),
        }
        payload = json.dumps(fields, separators=(",", ":"), allow_nan=False)
        if len(payload) > MAX_BYTES:
            raise ConfigError(
                f"a {message.topic} message would be {len(payload):,} bytes, and the limit is "
                f"{MAX_BYTES:,}; use a model with fewer or shorter labels"
            )
        self._db.execute(
            "INSERT INTO outbox (seq, topic, payload, retain) VALUES (?, ?, ?, ?)",
            [seq, topic_of(self.trap_id, message.topic), payload, message.retain],
        )

    def unsent(self, after_seq: int, limit: int) -> list[Stored]:
        return self._select("WHERE NOT sent AND seq > ? ORDER BY seq LIMIT ?", after_seq, limit)

    def everything(self) -> list[Stored]:
        return self._select("ORDER BY seq")

    def depth(self) -> int:
        return self._db.execute("SELECT count(*) FROM outbox WHERE NOT sent").fetchone()[0]

    def mark_sent(self, seqs: list[int]) -> None:
        with self._db.atomic():
            for seq in seqs:
                self._db.execute("UPDATE outbox SET sent = 1 WHERE seq = ?", [seq])

    def _select(self, clauses: str, *values: int) -> list[Stored]:
        rows = self._db.execute(f"SELECT seq, topic, payload, retain FROM outbox {clauses}", values)
        return [Stored(seq, topic, payload, bool(retain)) for seq, topic, payload, retain in rows]
