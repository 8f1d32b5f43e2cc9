"""What the trap publishes. The descriptions go into the JSON Schemas."""

import json
import uuid
from datetime import datetime
from typing import ClassVar, Literal

from pydantic import BaseModel, ConfigDict, Field

from trapline import clock
from trapline.config import SiteConfig
from trapline.errors import ConfigError
from trapline.vision.results import Abstention, Quality

MAX_BYTES = 128_000
SCHEMA_VERSION = 1
CardChange = Literal["opened", "closed", "reopened"]
Agent = Literal["trap", "person"]
Role = Literal["pest", "beneficial", "unspecified"]
# The label of what a person says is not an insect.
DEBRIS = "debris"


def topic_of(trap_id: str, name: str) -> str:
    return f"trapline/{trap_id}/{name}"


class Described(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True)


class Envelope(Described):
    kind: str = Field(alias="schema")
    """The kind of message and its version."""
    id: str
    """Unique, and the same on redelivery."""
    trap: str
    store_id: str | None
    """Random, made with the trap's database. Null only if that cannot be opened."""
    time: str = Field(json_schema_extra={"format": "date-time"})
    """Of the capture or the event, in UTC."""
    clock_trusted: bool


class StoredEnvelope(Envelope):
    seq: int = Field(ge=1)
    """1, 2, 3... over a store's durable messages, without gaps. It defines their order."""


class Message(Described):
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
        "schema": f"trapline/{message.topic}/{SCHEMA_VERSION}",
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


class AbstentionTotals(Described):
    new: int | None
    on_card: int | None
    card_total: int | None


class CardTotals(Described):
    counts: dict[str, int]
    abstentions: int


class Lifetime(CardTotals):
    since: str
    """When the store's first card was opened."""


class Counts(Message):
    """One a frame. Null means that the trap could not see; it is never the same as zero."""

    topic = "counts"
    retain = True

    card_id: str | None
    model: str
    image: str
    quality: Quality
    new: dict[str, int] | None
    """Arrived since the card's last usable frame. Never what was on its first frame."""
    on_card: dict[str, int] | None
    """On the card now, in view or behind a hand."""
    card_total: dict[str, int] | None
    """Every catch in the card's life. Null until the card has been seen."""
    abstentions: AbstentionTotals
    coverage: float | None
    """The share of the card that insects and dirt cover."""
    lifetime: Lifetime | None = None
    """Every new catch on every card, under its present name. Null until a card has been seen."""

    def summary(self) -> str:
        if self.new is None or self.on_card is None:
            return f"unusable ({self.quality})"
        numbers = [(label, n, self.new.get(label)) for label, n in self.on_card.items()]
        numbers.append(("abstained", self.abstentions.on_card or 0, self.abstentions.new))
        return ", ".join(
            f"{n} {label}" + (f" ({new} new)" if new else "") for label, n, new in numbers
        )


class Catch(Described):
    catch_id: str
    label: str | None
    confidence: float
    box: tuple[int, int, int, int]
    """xmin, ymin, xmax, ymax in pixels of the frame's upright, full-size photo."""
    abstention: Abstention | None
    taxon: str | None
    length_mm: float | None
    """Null unless the trap knows the card's size."""


class Revised(Catch):
    old_label: str | None
    old_abstention: Abstention | None
    by: Literal["model", "person"] = "model"
    dismissed: bool = False
    """A person says that it is not an insect. Its label is then `debris`, and no total has it."""
    old_dismissed: bool = False
    model_label: str | None = None
    """What the model said. This and the fields below are null unless a person revised it."""
    model_abstention: Abstention | None = None
    caught: str | None = None
    """The time of its first frame."""
    already_there: bool | None = None


class Catches(Message):
    """New insects, or new names for earlier ones."""

    topic = "catches"

    card_id: str
    catches: list[Catch] = []
    revisions: list[Revised] = []
    card_total: CardTotals | None = None
    """After a person's revisions, which may be to a closed card. Null otherwise."""


class Abstained(Message):
    """An insect that the model would not name."""

    topic = "abstentions"

    catch_id: str
    card_id: str
    reason: Abstention
    energy: float
    threshold: float
    taxon: str | None
    box: tuple[int, int, int, int]
    length_mm: float | None
    jpeg: str
    """A crop, in Base64. Empty if the trap dropped it to save space."""
    guess: str | None = None
    """For an uncertain insect, the species with at least half of the vote. It is never counted."""


class CardEvent(Message):
    """A card's totals, as it is opened or closed."""

    topic = "cards"

    event: CardChange
    card_id: str
    counts: dict[str, int]
    abstentions: int
    by: Agent
    merged_into: str | None
    """Set when a card turns out never to have been one: its catches are the other card's."""


class Alert(Message):
    """A condition, once when it arises and once when it passes."""

    topic = "alerts"

    condition: str
    state: Literal["raised", "cleared"]
    detail: str | None


class Health(Message):
    """The trap's own state. Null is what it does not know."""

    topic = "health"
    retain = True
    durable = False

    state: Literal["running", "stopped", "failed"] = "running"
    cause: str | None = None
    """Why it failed."""
    alerts: list[str] | None = None
    """The conditions that are raised."""
    alert_details: dict[str, str | None] | None = None
    """Each one's present detail, which may have changed since it was raised."""
    camera: Literal["waiting", "ok", "lost"] | None = None
    last_frame: str | None = None
    next_capture: str | None = None
    frame_s: float | None = None
    """How long the last frame took to count and store."""
    backend: str | None = None
    fallback: str | None = None
    """Why the model is on the CPU, if it should be on the GPU."""
    outbox_depth: int | None = None
    last_seq: int | None = None
    stored_mb: int | None = None
    disk_free_mb: int
    temperature_c: float | None
    versions: dict[str, str]
    site: SiteConfig
    timezone: str | None = None
    """That of the trap's days."""
    roles: dict[str, Role] | None = None
    """Of each species that a model or a person has named."""
    warn_coverage: float | None = None
    """The coverage at which the card is full."""
    interval_s: float | None = None
    """Between a live camera's captures."""


class CommandResult(Message):
    """The outcome of a command."""

    topic = "command/result"
    durable = False

    command_id: str | None
    ok: bool
    detail: str
