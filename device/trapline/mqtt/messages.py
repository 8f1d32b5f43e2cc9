"""What the trap publishes. The outbox adds the fields that every message shares."""

from typing import ClassVar, Literal

from pydantic import BaseModel

from trapline.vision.results import Abstention, Quality

MAX_BYTES = 128_000
CardChange = Literal["opened", "closed"]


def topic_of(trap_id: str, name: str) -> str:
    return f"trapline/{trap_id}/{name}"


class Message(BaseModel):
    topic: ClassVar[str]
    retain: ClassVar[bool] = False


class AbstentionTotals(BaseModel):
    new: int | None
    on_card: int | None
    card_total: int | None


class Counts(Message):
    """One a frame. Null means that the trap could not see; it is never the same as zero."""

    topic = "counts"
    retain = True

    card_id: str | None
    model: str
    image: str
    quality: Quality
    # Arrived since the card's previous frame.
    new: dict[str, int] | None
    # In view in this frame.
    on_card: dict[str, int] | None
    # Every catch in the card's life. Null until a card has been seen.
    card_total: dict[str, int] | None
    abstentions: AbstentionTotals


class Abstained(Message):
    topic = "abstentions"

    catch_id: str
    card_id: str
    reason: Abstention
    energy: float
    threshold: float
    taxon: str | None
    box: tuple[int, int, int, int]
    # Base64.
    jpeg: str


class CardEvent(Message):
    topic = "cards"

    event: CardChange
    card_id: str
    counts: dict[str, int]
    abstentions: int


class Alert(Message):
    topic = "alerts"

    condition: str
    state: Literal["raised", "cleared"]
    detail: str | None
