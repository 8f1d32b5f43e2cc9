"""Check a delivery against the wire contract, and read its message."""

import re
from contextlib import suppress
from typing import Any, NamedTuple

from pydantic import BaseModel, ValidationError

from trapline.messages.envelope import (
    MAX_BYTES,
    MAX_NAME_CHARS,
    Envelope,
    Message,
    StoredEnvelope,
    schema_of,
)
from trapline.messages.kinds import KINDS
from trapline.settings import describe

# PostgreSQL's text cannot hold a NUL.
_NUL = re.compile(rb"(?<!\\)(?:\\\\)*\\u0000")
_STATUSES = (b"online", b"offline", b"stopped")


class MalformedError(Exception):
    """A message breaks the wire contract. The error's text says how."""


class Delivery(NamedTuple):
    topic: str
    payload: bytes
    # From the broker's memory, and so no sign of life.
    is_retained: bool = False


class Received(NamedTuple):
    envelope: Envelope
    # None for a kind from a later release, whose `seq` counts like any other.
    message: Message | None


class _Sequenced(BaseModel):
    seq: Any = None


def split_topic(topic: str) -> tuple[str, str]:
    """Return the trap, and the kind of message."""
    trap, _, kind = topic.removeprefix("trapline/").partition("/")
    if not kind or not 0 < len(trap) <= MAX_NAME_CHARS:
        raise MalformedError(
            f"the topic is not trapline/TRAP/KIND, with 1 to {MAX_NAME_CHARS} for TRAP"
        )
    return trap, kind


def read(trap: str, kind: str, payload: bytes) -> Received | str | None:
    """Return a message, the text of a status, or None for what a collector does not keep."""
    # An empty payload is how a retained message is deleted.
    if kind in ("command", "check") or not payload:
        return None
    if kind == "status":
        if payload not in _STATUSES:
            raise MalformedError("a status is online, offline or stopped")
        return payload.decode()
    if len(payload) > MAX_BYTES:
        raise MalformedError(f"it is {len(payload):,} bytes, and the limit is {MAX_BYTES:,}")
    if b"\\" in payload and _NUL.search(payload):
        raise MalformedError("it holds a NUL character")
    model = KINDS.get(kind)
    try:
        # A later release's kind that, like health, is not durable.
        if model is None and _Sequenced.model_validate_json(payload).seq is None:
            return None
        wrapper = Envelope if model and not model.durable else StoredEnvelope
        envelope = wrapper.model_validate_json(payload, strict=True)
        # A broker's ACL guards the topic alone.
        if envelope.trap != trap:
            raise MalformedError("its `trap` is not the one in its topic")
        if model and envelope.kind != schema_of(kind):
            raise MalformedError(f"its `schema` is not {schema_of(kind)}; upgrade the collector")
        return Received(
            envelope, model.model_validate_json(payload, strict=True) if model else None
        )
    except ValidationError as error:
        raise MalformedError(describe(error)) from None


def envelope_of(trap: str, payload: bytes) -> StoredEnvelope | None:
    """Return the envelope of a malformed message, if that much can be read."""
    with suppress(ValidationError):
        envelope = StoredEnvelope.model_validate_json(payload, strict=True)
        if envelope.trap == trap and "\0" not in envelope.store_id:
            return envelope
    return None
