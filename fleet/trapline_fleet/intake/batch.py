"""Store a batch of messages in one transaction, each of them once."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from datetime import tzinfo
from typing import NamedTuple
from zoneinfo import ZoneInfo

import msgspec
import sqlalchemy as sa

from trapline import clock
from trapline.messages.envelope import Envelope, StoredEnvelope
from trapline.messages.kinds import Alert, CardEvent, Catches, CommandResult, Counts, Health
from trapline.reports.days import day_of
from trapline_fleet.intake import resend
from trapline_fleet.intake.reading import (
    Delivery,
    MalformedError,
    Received,
    envelope_of,
    read,
    split_topic,
)
from trapline_fleet.intake.rejects import Reject, set_aside
from trapline_fleet.intake.tallies import Entry, fold
from trapline_fleet.notifications.hearing import Heard, heard, queue_alerts
from trapline_fleet.records import (
    Condition,
    Frame,
    LastHealth,
    Merger,
    Position,
    Relabelling,
    Store,
    Trap,
)
from trapline_fleet.storage.database import Database, UnavailableError
from trapline_fleet.storage.queries import drop_tallies, stored_messages
from trapline_fleet.storage.tables import MESSAGES, Key, fleet_zone
from trapline_fleet.storage.traps import changing

log = logging.getLogger(__name__)

# Health that is older than the last by more than this shows a clock that was set back.
_HEALTH_RACE_S = 300


class _Arrival(NamedTuple):
    delivery: Delivery
    kind: str
    # A status is text.
    received: Received | str
    # Only its envelope could be read.
    is_malformed: bool


def store_batch(
    database: Database, deliveries: Sequence[Delivery], now: float, has_waited: bool = False
) -> None:
    """Store deliveries, so that all may be acknowledged. Raise only UnavailableError.

    If the batch `has_waited` at the broker, only its messages' own times say when they were sent.
    """
    try:
        _store(database, deliveries, now, has_waited)
    except UnavailableError:
        raise
    except Exception as error:
        # Unacknowledged, one such message would come back for ever and stop the whole fleet.
        if len(deliveries) > 1:
            half = len(deliveries) // 2
            store_batch(database, deliveries[:half], now, has_waited)
            store_batch(database, deliveries[half:], now, has_waited)
            return
        log.exception("a message could not be stored")
        with database.writing() as connection:
            reason = f"it could not be stored ({type(error).__name__}: {error})"
            set_aside(connection, [Reject(one.topic, one.payload, reason) for one in deliveries])


def _store(
    database: Database, deliveries: Sequence[Delivery], now: float, has_waited: bool
) -> None:
    by_trap, rejects = _sort_out(deliveries)
    with changing(database, by_trap) as (connection, traps, ask_after):
        usual_zone = fleet_zone(connection).key
        rows: list[Key] = []
        entries: list[Entry] = []
        alerts: list[Heard] = []
        for trap_id, arrivals in by_trap.items():
            trap = traps.get(trap_id) or traps.setdefault(trap_id, Trap(usual_zone))
            asks = trap.asks
            for arrival in arrivals:
                _note_state(trap, arrival, now, has_waited)
            zone = clock.zone_named(trap.health and trap.health.timezone) or ZoneInfo(usual_zone)
            if zone.key != trap.timezone:
                trap.timezone = zone.key
                _refold(connection, trap_id, trap, zone)
            for delivery, kind, received, is_malformed in arrivals:
                entry = None if is_malformed else _entry_of(received, zone)
                if entry and _note_durable(trap, entry):
                    entries.append(entry)
                    rows.append((*entry.position[:2], trap_id, kind, delivery.payload.decode()))
                    if type(entry.message) is Alert:
                        alerts.append(heard(trap_id, trap, entry.message, entry.position))
            ask_after[trap_id] = resend.when_to_ask(trap, ask_after.get(trap_id), asks, now)
        MESSAGES.add(connection, rows)
        fold(connection, entries)
        queue_alerts(connection, alerts)
        set_aside(connection, rejects)


def _sort_out(deliveries: Sequence[Delivery]) -> tuple[dict[str, list[_Arrival]], list[Reject]]:
    by_trap, rejects = defaultdict(list), []
    for delivery in deliveries:
        trap_id = kind = ""
        try:
            trap_id, kind = split_topic(delivery.topic)
            if received := read(trap_id, kind, delivery.payload):
                by_trap[trap_id].append(_Arrival(delivery, kind, received, False))
        except MalformedError as error:
            rejects.append(Reject(delivery.topic, delivery.payload, str(error)))
            if envelope := envelope_of(trap_id, delivery.payload):
                by_trap[trap_id].append(_Arrival(delivery, kind, Received(envelope, None), True))
    return by_trap, rejects


def _note_state(trap: Trap, arrival: _Arrival, now: float, has_waited: bool) -> None:
    """Update a trap's status, health and time last heard from one message."""
    is_live = not arrival.delivery.is_retained
    is_prompt = is_live and not has_waited
    if isinstance(arrival.received, str):
        # A will is sent by the broker.
        if is_live and arrival.received != "offline":
            trap.heard, trap.asks = now if is_prompt else trap.heard, 0
        trap.status = arrival.received
        return
    envelope, message = arrival.received
    time = _time_of(envelope)
    # A stored message may be one that is sent again, long after, and by a trap of another name.
    if is_prompt and not (time and isinstance(envelope, StoredEnvelope)):
        trap.heard, trap.retired = now, False
    elif time and min(time, now) > (trap.heard or 0):
        trap.heard, trap.retired = min(time, now), trap.retired and not is_live
    if arrival.is_malformed and isinstance(envelope, StoredEnvelope):
        store = trap.stores.setdefault(envelope.store_id, Store())
        store.delivered = max(store.delivered, envelope.seq)
        store.write_off(envelope.seq, envelope.seq)
    elif type(message) is Health:
        fields = envelope.model_dump(by_alias=True) | message.model_dump()
        _note_health(trap, msgspec.convert(fields, LastHealth), now)
    elif type(message) is CommandResult:
        resend.note_answer(trap, message)


def _note_health(trap: Trap, health: LastHealth, now: float) -> None:
    if health.store_id:
        store = trap.stores.setdefault(health.store_id, Store())
        if health.last_seq and health.outbox_depth is not None:
            store.delivered = max(store.delivered, health.last_seq - health.outbox_depth)
    if last := trap.health:
        time, last_time = _time_of(health), _time_of(last)
        if time and last_time and time < last_time <= now + _HEALTH_RACE_S:
            return
        # A trap that cannot open its store says less, which takes nothing back.
        health.timezone, health.roles = health.timezone or last.timezone, health.roles or last.roles
    trap.health = health


def _time_of(message: Envelope | LastHealth) -> float | None:
    is_trusted = message.clock_trusted and clock.is_plausible(message.time)
    return message.time.timestamp() if is_trusted else None


def _entry_of(received: Received | str | None, zone: tzinfo) -> Entry | None:
    """Place a durable message in its trap's order and days, or return None for any other."""
    if not isinstance(received, Received):
        return None
    envelope, message = received
    if not isinstance(envelope, StoredEnvelope):
        return None
    time = _time_of(envelope)
    position = Position(envelope.store_id, envelope.seq, time)
    return Entry(envelope.trap, message, position, day_of(envelope.time, bool(time), zone), zone)


def _note_durable(trap: Trap, entry: Entry) -> bool:
    """Note a durable message in its trap's record, and return False if it is a duplicate."""
    message, (store_id, seq, time) = entry.message, entry.position
    store = trap.stores.get(store_id) or trap.stores.setdefault(store_id, Store())
    is_late = seq <= (max(store.delivered, store.held[-1].last) if store.held else 0)
    if not store.add(seq, time):
        return False
    if is_late:
        trap.asks = 0
    if type(message) is Counts:
        store.note_frame(Frame(seq, time, message.quality, message.card_id, message.coverage))
        trap.labels.update(message.new or (), message.card_total or ())
    elif type(message) is Catches:
        rows = (*message.catches, *(row for row in message.revisions if not row.dismissed))
        trap.labels.update(row.label for row in rows if row.label)
        if message.relabelled is not None:
            trap.labels.update(filter(None, message.relabelled.values()))
            change = trap.relabellings.get(message.card_id)
            if entry.position.follows(change.at if change else None):
                trap.relabellings[message.card_id] = Relabelling(entry.position, message.relabelled)
    elif type(message) is Alert:
        if seq > store.conditions.get(message.condition, (0,))[0]:
            raised = message.state == "raised"
            store.conditions[message.condition] = Condition(seq, raised, message.detail, time)
    elif type(message) is CardEvent:
        trap.labels.update(message.counts)
        if message.merged_into and message.by == "trap":
            trap.obstacles.add(message.card_id)
        if message.first_frame_counts or message.event == "reopened":
            known = trap.mergers.get(message.card_id)
            if entry.position.follows(known.at if known else None):
                trap.mergers[message.card_id] = Merger(entry.position, message.merged_into)
    return True


def _refold(connection: sa.Connection, trap_id: str, trap: Trap, zone: tzinfo) -> None:
    """Tally a trap's days again from its stored messages, in another time zone."""
    drop_tallies(connection, trap_id)
    for store_id in trap.stores:
        for rows in stored_messages(connection, trap_id, store_id):
            entries = []
            for _, kind, payload in rows:
                # It may be of a kind that was unknown, and so unchecked, when it was stored.
                with suppress(MalformedError):
                    entries.append(_entry_of(read(trap_id, kind, payload.encode()), zone))
            fold(connection, list(filter(None, entries)))
