"""What every message has: a topic, and the fields that say where and when it is from."""

import json
import uuid
from datetime import datetime
from typing import Annotated, ClassVar

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field

from trapline import clock
from trapline.errors import ConfigError

MAX_BYTES = 128_000
SCHEMA_VERSION = 1
# Short enough for PostgreSQL to index three together.
MAX_NAME_CHARS = 200
Name = Annotated[str, Field(min_length=1, max_length=MAX_NAME_CHARS)]
Number = Annotated[int, Field(ge=0, le=2**53)]


def topic_of(trap_id: str, name: str) -> str:
    return f"trapline/{trap_id}/{name}"


def schema_of(topic: str) -> str:
    return f"trapline/{topic}/{SCHEMA_VERSION}"


class Described(BaseModel):
    """Its docstrings go into the JSON Schemas. Fields from a later release are passed over."""

    model_config = ConfigDict(use_attribute_docstrings=True, allow_inf_nan=False)


class Envelope(Described):
    kind: str = Field(alias="schema")
    """The kind of message and its version."""
    id: str
    """Unique, and the same on redelivery."""
    trap: Name
    store_id: Name | None
    """Random, made with the trap's database. Null only if that cannot be opened."""
    time: AwareDatetime
    """Of the capture or the event, in UTC."""
    clock_trusted: bool


class StoredEnvelope(Envelope):
    store_id: Name
    """Random, made with the trap's database."""
    seq: Number = Field(ge=1)
    """1, 2, 3... over a store's durable messages, without gaps. It defines their order."""


class Message(Described):
    """The fields of one kind of message. On the wire they follow those of its envelope."""

    topic: ClassVar[str]
    retain: ClassVar[bool] = False
    durable: ClassVar[bool] = True


def payload_of(
    message: Message,
    trap_id: str,
    store_id: str | None,
    time: datetime,
    clock_trusted: bool,
    seq: int | None = None,
) -> str:
    fields = {
        "schema": schema_of(message.topic),
        "id": f"{store_id}:{seq}" if seq else str(uuid.uuid4()),
        "trap": trap_id,
        "store_id": store_id,
        **({"seq": seq} if seq else {}),
        "time": clock.rfc3339(time),
        "clock_trusted": clock_trusted and clock.is_plausible(time),
        **message.model_dump(),
    }
    payload = json.dumps(fields, separators=(",", ":"), allow_nan=False)
    if len(payload) > MAX_BYTES:
        raise ConfigError(
            f"a {message.topic} message would be {len(payload):,} bytes, and the limit is "
            f"{MAX_BYTES:,}; use a model with fewer or shorter labels"
        )
    return payload
