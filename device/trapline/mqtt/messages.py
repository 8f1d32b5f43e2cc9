"""What the trap publishes. The outbox adds the fields that every message shares."""

from typing import ClassVar, Literal

from pydantic import BaseModel

from trapline.vision.results import Abstention, Quality

MAX_BYTES = 128_000
CardChange = Literal["opened", "closed", "reopened"]
Agent = Literal["trap", "person"]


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
    # On the card now, in view or behind a hand.
    on_card: dict[str, int] | None
    # Every catch in the card's life. Null until a card has been seen.
    card_total: dict[str, int] | None
    abstentions: AbstentionTotals
    # The share of the card that insects and dirt cover.
    coverage: float | None

    def summary(self) -> str:
        if self.new is None or self.on_card is None:
            return f"unusable ({self.quality})"
        numbers = [(label, number, self.new[label]) for label, number in self.on_card.items()]
        numbers.append(("abstained", self.abstentions.on_card or 0, self.abstentions.new or 0))
        return ", ".join(
            f"{n} {label}" + (f" ({new} new)" if new else "") for label, n, new in numbers
        )


class Catch(BaseModel):
    catch_id: str
    label: str | None
    confidence: float
    box: tuple[int, int, int, int]
    abstention: Abstention | None
    taxon: str | None


class Revised(Catch):
    old_label: str | None
    old_abstention: Abstention | None
    by: Literal["model", "person"] = "model"


class Catches(Message):
    """New insects, or new names for earlier ones."""

    topic = "catches"

    card_id: str
    catches: list[Catch] = []
    revisions: list[Revised] = []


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
    by: Agent
    # Set when a card turns out never to have been one: its catches are the other card's.
    merged_into: str | None


class Alert(Message):
    topic = "alerts"

    condition: str
    state: Literal["raised", "cleared"]
    detail: str | None
