"""Check a message, and read the fields that the fleet uses.

The trap's own models say exactly what this release sends. These take what any release does: they
pass over unknown fields, and take new qualities and reasons as text. msgspec reads them several
times faster than pydantic.
"""

import re
from datetime import datetime
from functools import lru_cache
from typing import Annotated, Any, Literal
from zoneinfo import ZoneInfo

from msgspec import DecodeError, Meta, Struct, field
from msgspec.json import Decoder

from trapline.mqtt.messages import MAX_BYTES, SCHEMA_VERSION

# Short enough for PostgreSQL to index three together.
_MAX_NAME = 200
Name = Annotated[str, Meta(min_length=1, max_length=_MAX_NAME)]
Number = Annotated[int, Meta(ge=0, le=2**53)]
AwareDatetime = Annotated[datetime, Meta(tz=True)]
ByLabel = dict[Name, Number]
# PostgreSQL's text cannot hold a NUL.
_NUL = re.compile(rb"(?<!\\)(?:\\\\)*\\u0000")
_STATUSES = (b"online", b"offline", b"stopped")


class MalformedError(Exception):
    """Its text is the reason."""


class Part(Struct, gc=False):
    """A message, or an object in one."""


class Envelope(Part):
    kind: str = field(name="schema")
    trap: Name
    time: AwareDatetime
    clock_trusted: bool


class Stored(Envelope):
    """Also stands for a kind from a later release, whose `seq` counts like any other."""

    store_id: Name
    seq: Annotated[int, Meta(ge=1, le=2**53)]


class _Sequenced(Envelope):
    seq: Any = None


class Totals(Part):
    counts: ByLabel
    abstentions: Number


class AbstentionTotals(Part):
    card_total: Number | None


class Counts(Stored):
    card_id: Name | None
    quality: Name
    new: ByLabel | None
    card_total: ByLabel | None
    abstentions: AbstentionTotals
    coverage: float | None = None


class Catch(Part):
    catch_id: Name
    label: Name | None
    abstention: Name | None
    taxon: str | None = None
    by: Name = "model"
    dismissed: bool = False
    old_label: Name | None = None
    already_there: bool | None = None


class Catches(Stored):
    card_id: Name
    catches: tuple[Catch, ...] = ()
    revisions: tuple[Catch, ...] = ()
    card_total: Totals | None = None


class Abstained(Stored):
    catch_id: Name
    card_id: Name
    reason: Name
    taxon: str | None = None
    jpeg: str = ""


class CardEvent(Stored):
    event: Name
    card_id: Name
    counts: ByLabel
    abstentions: Number
    by: Name = "trap"
    merged_into: Name | None = None


class Alert(Stored):
    condition: Name
    state: Literal["raised", "cleared"]
    detail: str | None = None


class Site(Part):
    name: str | None = None
    latitude: float | None = None
    longitude: float | None = None


class Health(Envelope):
    store_id: Name | None
    state: str = "running"
    cause: str | None = None
    alerts: list[str] | None = None
    alert_details: dict[str, str | None] | None = None
    camera: str | None = None
    next_capture: AwareDatetime | None = None
    outbox_depth: Number | None = None
    last_seq: Number | None = None
    disk_free_mb: float | None = None
    temperature_c: float | None = None
    versions: dict[str, str] = field(default_factory=dict)
    site: Site | None = None
    timezone: str | None = None
    roles: dict[str, str] | None = None


class CommandResult(Envelope):
    command_id: str | None
    ok: bool
    detail: str


_KINDS = {
    "counts": Counts,
    "catches": Catches,
    "abstentions": Abstained,
    "cards": CardEvent,
    "alerts": Alert,
    "health": Health,
    "command/result": CommandResult,
}
_DECODERS: dict[str, Decoder[Any]] = {kind: Decoder(model) for kind, model in _KINDS.items()}
_SCHEMAS = {kind: f"trapline/{kind}/{SCHEMA_VERSION}" for kind in _KINDS}
_ANY_STORED, _ANY_KIND = Decoder(Stored), Decoder(_Sequenced)
_UNREADABLE = (DecodeError, UnicodeDecodeError, RecursionError)


def split_topic(topic: str) -> tuple[str, str]:
    """The trap, and the kind of message."""
    trap, _, kind = topic.removeprefix("trapline/").partition("/")
    if not kind or not 0 < len(trap) <= _MAX_NAME:
        raise MalformedError(f"the topic is not trapline/TRAP/KIND, with 1 to {_MAX_NAME} for TRAP")
    return trap, kind


def read(trap: str, kind: str, payload: bytes) -> Envelope | str | None:
    """A status is returned as text. None is nothing that a collector keeps."""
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
    try:
        # A later release's kind that, like health, is not durable.
        if kind not in _KINDS and _ANY_KIND.decode(payload).seq is None:
            return None
        # Decoded first, since msgspec does not check the text of fields that it passes over.
        message: Envelope = _DECODERS.get(kind, _ANY_STORED).decode(payload.decode())
    except _UNREADABLE as error:
        raise MalformedError(str(error)) from None
    # A broker's ACL guards the topic alone.
    if message.trap != trap:
        raise MalformedError("its `trap` is not the one in its topic")
    if message.kind != _SCHEMAS.get(kind, message.kind):
        raise MalformedError(f"its `schema` is not {_SCHEMAS[kind]}; upgrade the collector")
    if isinstance(message, Catches) and any(
        (one.label is None) == (one.abstention is None)
        for one in (*message.catches, *message.revisions)
    ):
        raise MalformedError("a catch has either a label or an abstention")
    if isinstance(message, Counts) and message.quality == "ok" and message.new is None:
        raise MalformedError("a usable frame has `new`")
    return message


def envelope_of(trap: str, payload: bytes) -> Stored | None:
    """Of a malformed message, if that much can be read."""
    try:
        envelope = _ANY_STORED.decode(payload)
    except _UNREADABLE:
        return None
    return envelope if envelope.trap == trap and "\0" not in envelope.store_id else None


@lru_cache(maxsize=1000)
def zone_named(name: str | None) -> ZoneInfo | None:
    """None if this machine does not know it."""
    try:
        return ZoneInfo(name) if name else None
    except (KeyError, ValueError, OSError):
        return None
