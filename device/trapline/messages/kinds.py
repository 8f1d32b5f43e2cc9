"""The kinds of message that a trap publishes."""

from typing import Annotated, Any, Literal, get_args

from pydantic import AwareDatetime, Field, PlainSerializer, model_validator

from trapline import clock
from trapline.messages.envelope import Described, Message, Name, Number
from trapline.vision.results import Abstention, Quality

CardChange = Literal["opened", "closed", "reopened"]
Agent = Literal["trap", "person"]
Role = Literal["pest", "beneficial", "unspecified"]
ByLabel = dict[Name, Number]


def _listing(choices: Any) -> Any:
    """List today's choices in the schema, but read any text: a later release may have more."""
    return Field(json_schema_extra={"enum": list(get_args(choices))})


Reason = Annotated[Name, _listing(Abstention)]


class AbstentionTotals(Described):
    new: Number | None
    on_card: Number | None
    card_total: Number | None


class CardTotals(Described):
    counts: ByLabel
    abstentions: Number


class Lifetime(CardTotals):
    since: str
    """When the store's first card was opened."""


class Counts(Message):
    """One a frame. Null means that the trap could not see; it is never the same as zero."""

    topic = "counts"
    retain = True

    card_id: Name | None
    model: str
    image: str
    quality: Annotated[Name, _listing(Quality)]
    new: ByLabel | None
    """Arrived since the card's last usable frame. Never what was on its first frame."""
    on_card: ByLabel | None
    """On the card now, in view or behind a hand."""
    card_total: ByLabel | None
    """Every catch in the card's life. Null until the card has been seen."""
    abstentions: AbstentionTotals
    coverage: float | None
    """The share of the card that insects and dirt cover."""
    lifetime: Lifetime | None = None
    """Every new catch on every card, under its present name. Null until a card has been seen."""

    @model_validator(mode="after")
    def _has_numbers_if_usable(self) -> "Counts":
        if self.quality == "ok" and self.new is None:
            raise ValueError("a usable frame has `new`")
        return self

    def summary(self) -> str:
        if self.new is None or self.on_card is None:
            return f"unusable ({self.quality})"
        numbers = [(label, n, self.new.get(label)) for label, n in self.on_card.items()]
        numbers.append(("abstained", self.abstentions.on_card or 0, self.abstentions.new))
        return ", ".join(
            f"{n} {label}" + (f" ({new} new)" if new else "") for label, n, new in numbers
        )


class Timed(Described):
    """When an insect was caught. The latest message about it holds."""

    caught: Annotated[AwareDatetime, PlainSerializer(clock.rfc3339, str)] | None = None
    """The time of the frame in which it first showed, which may be before it was found."""
    caught_trusted: bool | None = None
    """That frame's `clock_trusted`. Null from a trap that runs release 0.4.0."""
    already_there: bool | None = None
    """It was no arrival, and belongs to no day."""


class Catch(Timed):
    catch_id: Name
    label: Name | None
    confidence: float
    box: tuple[int, int, int, int]
    """xmin, ymin, xmax, ymax in pixels of the frame's upright, full-size photo."""
    abstention: Reason | None
    taxon: str | None
    length_mm: float | None
    """Null unless the trap knows the card's size."""
    by: Annotated[Name, _listing(Literal["model", "taught", "person"])] = "model"
    """Whose answer it is. `taught` is the trap's own, learned from the names that people gave."""

    @model_validator(mode="after")
    def _is_named_or_not(self) -> "Catch":
        if (self.label is None) == (self.abstention is None):
            raise ValueError("a catch has either a label or an abstention")
        return self


class Revised(Catch):
    old_label: Name | None
    old_abstention: Reason | None
    dismissed: bool = False
    """A person says that it is not an insect. Its label is then `debris`, and no total has it."""
    old_dismissed: bool = False
    model_label: Name | None = None
    """What the model said. This and `model_abstention` are null unless a person revised it."""
    model_abstention: Reason | None = None
    moved: bool = False
    """An undo or a redo has moved it to this card, or if `dismissed`, found it counted twice."""


class Catches(Message):
    """New insects, or new names for earlier ones."""

    topic = "catches"

    card_id: Name
    catches: list[Catch] = Field(default=[])
    revisions: list[Revised] = Field(default=[])
    card_total: CardTotals | None = None
    """After changes between frames, which may be to a closed card. Null otherwise."""
    relabelled: dict[Name, Name | None] | None = None
    """The taught labels whose zeros in this card's `counts` are now another's, or for null none's.

    It replaces the card's last such list.
    """


class Abstained(Timed, Message):
    """An insect that the model would not name."""

    topic = "abstentions"

    catch_id: Name
    card_id: Name
    reason: Reason
    energy: float
    threshold: float
    taxon: str | None
    box: tuple[int, int, int, int]
    length_mm: float | None
    jpeg: str
    """A crop, in Base64. Empty if the trap dropped it to save space."""
    guess: str | None = None
    """A taught label that it resembles, or the species with half of the vote. Never counted."""


class CardEvent(Message):
    """A card's totals, as it is opened or closed."""

    topic = "cards"

    event: Annotated[Name, _listing(CardChange)]
    card_id: Name
    counts: ByLabel
    abstentions: Number
    by: Annotated[Name, _listing(Agent)]
    merged_into: Name | None
    """Set when a card turns out never to have been one: its catches are the other card's."""
    first_frame_counts: bool = False
    """With `merged_into`: its first frame could show arrivals after all, and they are so dated."""


class Alert(Message):
    """A condition, once when it arises and once when it passes."""

    topic = "alerts"

    condition: Name
    state: Literal["raised", "cleared"]
    detail: str | None


class Site(Described):
    name: str | None = None
    latitude: float | None = None
    longitude: float | None = None


class Health(Message):
    """The trap's own state. Null is what it does not know."""

    topic = "health"
    retain = True
    durable = False

    state: Annotated[Name, _listing(Literal["running", "stopped", "failed"])] = "running"
    cause: str | None = None
    """Why it failed."""
    alerts: list[str] | None = None
    """The conditions that are raised."""
    alert_details: dict[str, str | None] | None = None
    """Each one's present detail, which may have changed since it was raised."""
    camera: Annotated[Name, _listing(Literal["waiting", "ok", "lost"])] | None = None
    last_frame: str | None = None
    next_capture: str | None = None
    frame_s: float | None = None
    """How long the last frame took to count and store."""
    backend: str | None = None
    fallback: str | None = None
    """Why the model is on the CPU, if it should be on the GPU."""
    outbox_depth: Number | None = None
    last_seq: Number | None = None
    stored_mb: int | None = None
    disk_free_mb: int
    temperature_c: float | None
    versions: dict[str, str]
    site: Site
    timezone: str | None = None
    """That of the trap's days."""
    roles: dict[Name, Annotated[Name, _listing(Role)]] | None = None
    """Of each species that a model or a person has named."""
    warn_coverage: float | None = None
    """The coverage at which the card is full."""
    interval_s: float | None = None
    """Between a live camera's captures."""
    active_minutes: tuple[int, int] | None = None
    """The minutes of the local day at which `camera.hours` begins and ends."""
    per_week: dict[str, int] | None = None
    """The trap's `alerts.per_week`."""


class CommandResult(Message):
    """The outcome of a command."""

    topic = "command/result"
    durable = False

    command_id: str | None
    ok: bool
    detail: str
    resent: Number | None = None
    """After a `resend`, how many messages follow. The rest of the range is no longer stored."""


KINDS = {kind.topic: kind for kind in Message.__subclasses__()}
