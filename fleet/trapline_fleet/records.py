"""What the fleet knows of a trap, a card, a day and a catch. Times are seconds since 1970."""

from copy import copy
from datetime import datetime
from itertools import combinations
from typing import NamedTuple

from msgspec import Struct, field
from msgspec.json import Decoder, encode

from trapline.alerts.status import HOUR_S, RHYTHM_FRAMES
from trapline.reports.days import TimeSpan, clock_gaps
from trapline.reports.tally import Tally
from trapline_fleet import sequence
from trapline_fleet.sequence import Gap, Run


class Position(NamedTuple):
    """Where a message stands among its trap's."""

    store_id: str
    seq: int
    # None if the trap's clock was wrong.
    time: float | None

    def follows(self, other: "Position | None") -> bool:
        """Return whether this is the later: by `seq` in one store, and by time between two."""
        if other is None:
            return True
        if self.store_id == other.store_id:
            return self.seq > other.seq
        return (self.time or 0, self.store_id) > (other.time or 0, other.store_id)


class Frame(NamedTuple):
    seq: int
    time: float | None
    quality: str
    card_id: str | None
    coverage: float | None


class Condition(NamedTuple):
    seq: int
    is_raised: bool
    detail: str | None
    time: float | None = None


class Merger(NamedTuple):
    at: Position
    # None if the card has been reopened.
    into: str | None


class Relabelling(NamedTuple):
    at: Position
    # Each taught label of the card's frames that has changed, to its present one or to None.
    labels: dict[str, str | None]


class Store(Struct):
    """One of a trap's databases."""

    held: list[Run] = field(default_factory=list)
    # Not worth asking for: malformed, or gone from the trap.
    written_off: list[Run] = field(default_factory=list)
    # The last seq that the trap says it has delivered, or that came malformed.
    delivered: int = 0
    last_frame: Frame | None = None
    last_usable: Frame | None = None
    conditions: dict[str, Condition] = field(default_factory=dict)
    # The times of its earliest and latest usable frames.
    watched: tuple[float, float] | None = None
    # The `seq` and time of its latest dated frames, in order.
    latest: list[tuple[int, float]] = field(default_factory=list)
    # For each hour of the UTC day, the time of the latest usable frame in it.
    lit: dict[int, int] = field(default_factory=dict)
    # Those of `held` that have a trusted time. None as long as all have.
    dated: list[Run] | None = None

    def add(self, seq: int, time: float | None) -> bool:
        """Note that a message has come, and return False if it had come before."""
        if time is None and self.dated is None:
            self.dated = list(map(copy, self.held))
        if time is not None and self.dated is not None:
            sequence.add(self.dated, seq, time)
        return sequence.add(self.held, seq, time)

    def note_frame(self, frame: Frame) -> None:
        if not self.last_frame or frame.seq > self.last_frame.seq:
            self.last_frame = frame
        if frame.quality == "ok" and (not self.last_usable or frame.seq > self.last_usable.seq):
            self.last_usable = frame
        if time := frame.time:
            self.latest = sorted([*self.latest, (frame.seq, time)])[-RHYTHM_FRAMES:]
        if time and frame.quality == "ok":
            first, last = self.watched or (time, time)
            self.watched = min(first, time), max(last, time)
            hour = int(time // HOUR_S % 24)
            self.lit[hour] = max(int(time), self.lit.get(hour, 0))

    @property
    def last_time(self) -> float:
        return max((run.ended or run.began or 0 for run in self.held), default=0)

    def gaps(self) -> list[Gap]:
        return sequence.gaps(self.held, self.delivered)

    def unaccounted(self) -> list[TimeSpan]:
        """Return the spans whose catches are on no day: lost, or counted under a wrong clock."""
        undated = ((gap.after, gap.before) for gap in sequence.gaps(self.dated or [], 0))
        return [(gap.after, gap.before) for gap in self.gaps()] + clock_gaps(undated)

    def wanted(self) -> list[Gap]:
        return sequence.gaps(sequence.union(self.held + self.written_off), self.delivered)

    def write_off(self, first: int, last: int) -> None:
        self.written_off = sequence.union([*self.written_off, Run(first, last)])


class Site(Struct):
    name: str | None = None


class LastHealth(Struct):
    """What the fleet keeps of a trap's latest `health`. This is a stored format, not the wire's."""

    schema: str
    trap: str
    time: datetime
    clock_trusted: bool
    store_id: str | None
    state: str
    cause: str | None
    alerts: list[str] | None
    alert_details: dict[str, str | None] | None
    camera: str | None
    next_capture: datetime | None
    outbox_depth: int | None
    last_seq: int | None
    disk_free_mb: float | None
    temperature_c: float | None
    versions: dict[str, str]
    site: Site | None
    timezone: str | None
    roles: dict[str, str] | None
    last_frame: datetime | None = None
    interval_s: float | None = None
    per_week: dict[str, int] | None = None
    active_minutes: tuple[int, int] | None = None


class Trap(Struct):
    # The one in which its days are cut.
    timezone: str
    status: str | None = None
    heard: float | None = None
    health: LastHealth | None = None
    stores: dict[str, Store] = field(default_factory=dict)
    labels: set[str] = field(default_factory=set)
    # "Cards" that were something in front of the lens.
    obstacles: set[str] = field(default_factory=set)
    # The cards that were merged or reopened, each with the latest such news.
    mergers: dict[str, Merger] = field(default_factory=dict)
    relabellings: dict[str, Relabelling] = field(default_factory=dict)
    # Requests to resend since one last brought anything.
    asks: int = 0
    retired: bool = False

    @property
    def store_id(self) -> str | None:
        """Return the ID of the store that the trap now uses."""
        if self.health and self.health.store_id in self.stores:
            return self.health.store_id
        return max(self.stores, key=lambda id_: (self.stores[id_].last_time, id_), default=None)

    @property
    def store(self) -> Store:
        return self.stores.get(self.store_id or "") or Store()

    def is_merged(self, card_id: str) -> bool:
        return card_id in self.mergers and self.mergers[card_id].into is not None

    def sought_on(self, card_id: str, told: list[str]) -> list[str]:
        """Return the labels that read zero on a card, given those that its frames had."""
        merger = self.mergers.get(card_id)
        change = self.relabellings.get((merger and merger.into) or card_id)
        return list(filter(None, map(change.labels.get, told, told))) if change else told

    def clashes(self) -> list[tuple[float, float]]:
        """Return the spans in which two stores watched: two traps with one ID, or a recount."""
        spans = sorted(store.watched for store in self.stores.values() if store.watched)
        pairs = combinations(spans, 2)
        return [(later[0], min(one[1], later[1])) for one, later in pairs if later[0] < one[1]]

    @property
    def site(self) -> str | None:
        return self.health.site.name if self.health and self.health.site else None


class CardRecord(Struct):
    """A card's state. Its totals are the trap's own, so they hold even if messages are missing."""

    opened: float | None = None
    is_closed: bool = False
    changed_at: Position | None = None
    is_merged: bool = False
    counts: dict[str, int] | None = None
    abstentions: int | None = None
    counted_at: Position | None = None


class Catch(Struct):
    """A catch as one store tells of it. With neither label nor abstention, it is no insect."""

    card_id: str | None = None
    # Empty if it was on the card already, and None if no message has said.
    day: str | None = None
    label: str | None = None
    abstention: str | None = None
    taxon: str | None = None
    named_by: str | None = None
    named_seq: int = 0
    named_at: float | None = None
    # Of the message that holds its picture, and of the first that speaks of it.
    crop_seq: int = 0
    first_seq: int = 0
    # If that first one revises it: the name before. It may then be an earlier store's catch.
    was: str | None = None
    # The later store whose name for it holds.
    renamed_in: str | None = None


# They are stored as JSON, so a field with a default can be added without a migration.
trap_from = Decoder(Trap).decode
card_from = Decoder(CardRecord).decode
tally_from = Decoder(Tally).decode


def json_of(record: Struct | Tally) -> str:
    return encode(record).decode()
