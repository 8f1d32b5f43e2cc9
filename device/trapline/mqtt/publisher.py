"""Deliver the outbox to a broker, in order and at least once."""

import logging
import queue
import time
import uuid
from typing import TypeVar

from paho.mqtt.client import MQTTMessage

from trapline.messages.envelope import topic_of
from trapline.mqtt.discovery import DiscoverySender
from trapline.mqtt.link import Link
from trapline.mqtt.login import Login, reconnection_backoff
from trapline.mqtt.refusals import Refusals
from trapline.store.outbox import Outbox, Stored

log = logging.getLogger(__name__)

GIVE_UP_S = 5.0
# The link's queue is in memory, so it gets only this many messages at a time.
_WINDOW = 500
Item = TypeVar("Item")


class Publisher:
    def __init__(self, outbox: Outbox, login: Login) -> None:
        self._outbox, self._login = outbox, login
        self._in_flight: dict[int, Stored | None] = {}
        self._last_offered = 0
        self._is_online = self._dropped_on_discovery = False
        # The last retained message, while this connection has yet to repeat it.
        self._retained: Stored | None = None
        self._trouble: str | None = None
        self._reconnection = reconnection_backoff()
        self._link: Link | None = self._connect()
        self.connections = 0
        self.discovery, self.refusals = DiscoverySender(), Refusals()
        self.was_refused = False

    @property
    def outage(self) -> str | None:
        """Return why there is no connection, or None if there is one."""
        return self._trouble if not self._is_online else None

    @property
    def has_news(self) -> bool:
        """Whether the broker has answered, commanded, come or gone since the last `pump`."""
        if (link := self._link) is None:
            return False
        has_changed = link.is_over or link.is_up != self._is_online
        return has_changed or not (link.answers.empty() and link.commands.empty())

    def pump(self, wait_s: float = 0) -> bool:
        """Hand the link what is waiting, record the answers, and return whether any came."""
        link = self._current_link()
        if link is None:
            time.sleep(wait_s)
            return False
        if self._is_online:
            self._offer(link)
            # Last, and alone on the link, so that it is clear what a broker hangs up on.
            if (
                self.discovery.is_due(link)
                and not self._is_busy()
                and (ticket := self.discovery.send(link))
            ):
                self._in_flight[ticket] = None
        return self._collect(link, wait_s)

    def drain(self) -> None:
        """Return once every message is answered, or none has been for GIVE_UP_S."""
        deadline = time.monotonic() + GIVE_UP_S
        while time.monotonic() < deadline and (
            not self._is_online or self._is_busy() or self.discovery.is_due(self._link)
        ):
            if self.pump(wait_s=0.02):
                deadline = time.monotonic() + GIVE_UP_S

    def send_unstored(self, name: str, payload: str, retain: bool = False) -> None:
        """Publish a message without storing it. It is lost if there is no connection."""
        topic = topic_of(self._outbox.trap_id, name)
        if self._link and self._is_online and self._link.fits(topic, payload):
            self._in_flight[self._link.publish(topic, payload, retain)] = None

    def commands(self) -> list[MQTTMessage]:
        return _take_all(self._link.commands, wait_s=0) if self._link else []

    def rewind(self) -> None:
        """Offer again whatever is not sent."""
        self._last_offered = 0

    def close(self, status: str) -> None:
        """Publish a last status and disconnect. It avoids the store, which may be broken."""
        if link := self._link:
            # A clean disconnect discards the will.
            self.send_unstored("status", status, retain=True)
            deadline = time.monotonic() + 2
            while link.is_up and self._in_flight and time.monotonic() < deadline:
                for answer in _take_all(link.answers, wait_s=0.02):
                    self._in_flight.pop(answer.ticket, None)
            link.close()

    def _is_busy(self) -> bool:
        return bool(self._in_flight or self._outbox.unsent(self._last_offered, 1))

    def _connect(self) -> Link:
        status, command = (topic_of(self._outbox.trap_id, name) for name in ("status", "command"))
        # Cloned SD cards share a store's ID, and two clients with one ID drop each other.
        client_id = uuid.uuid5(uuid.UUID(self._outbox.store_id), self._outbox.trap_id).hex[:15]
        self._reconnection.note_try()
        return Link(self._login, f"trapline{client_id}", status, command)

    def _current_link(self) -> Link | None:
        link = self._link
        if link is None:
            if self._reconnection.is_due():
                self._link = self._connect()
            return None
        if link.is_over:
            self._report(link.trouble)
            self._drop(link)
            return None
        if link.is_up and not self._is_online:
            self._go_online(link)
        return link

    def _go_online(self, link: Link) -> None:
        log.info("connected to the broker at %s", self._login)
        self._is_online, self._trouble = True, None
        # A restarted broker may have lost what was retained, or published the will.
        self.send_unstored("status", "online", retain=True)
        self._retained = self._outbox.last_retained() if self.connections else None
        self.connections += 1
        if not (self.refusals.suspect or self._dropped_on_discovery):
            self.rewind()

    def _drop(self, link: Link) -> None:
        self._collect(link, wait_s=0)
        self.was_refused |= link.was_refused
        # The broker is there, and the counts must not wait ever longer for discovery's sake.
        self._dropped_on_discovery = self.discovery.dropped()
        if self._dropped_on_discovery:
            self._reconnection.reset()
        waiting = list(self._in_flight.values())
        if rows := [row for row in waiting if row]:
            # It is to blame only if all that went before it was answered.
            is_to_blame = waiting[0] is not None
            self.refusals.note_drop(rows[0], is_to_blame)
            self._last_offered = min(self._last_offered, *(row.seq - 1 for row in rows))
            if is_to_blame:
                self._reconnection.reset()
        self._in_flight, self._is_online, self._link = {}, False, None

    def _offer(self, link: Link) -> None:
        if not self._in_flight and self.refusals.take_retry():
            self.rewind()
        # After a drop they go one by one, to find which of them causes it.
        room = (1 if self.refusals.suspect else _WINDOW) - len(self._in_flight)
        rows = self._next_rows(room) if room > 0 else []
        newest = self._outbox.last_retained() if rows else None
        flying = {row.seq for row in self._in_flight.values() if row}
        for row in rows:
            if self.refusals.ends_connections(row):
                self._refuse(row, "it hangs up; the message may be too large")
            elif not link.fits(row.topic, row.payload):
                self._refuse(row, "too large")
            elif row.seq not in flying:
                # An old message that is sent again must not replace the retained one.
                retain = row.retain and (newest is None or row.seq >= newest.seq)
                self._in_flight[link.publish(row.topic, row.payload, retain)] = row

    def _next_rows(self, room: int) -> list[Stored]:
        if rows := self._outbox.unsent(self._last_offered, room):
            self._last_offered = rows[-1].seq
            return rows
        if self._in_flight:
            return []
        owed, self._retained = self._retained, None
        if owed and owed == self._outbox.last_retained():
            return [owed]
        return [probe] if (probe := self.refusals.take_probe()) else []

    def _collect(self, link: Link, wait_s: float) -> bool:
        sent, answered = [], False
        for answer in _take_all(link.answers, wait_s):
            row = self._in_flight.pop(answer.ticket, None)
            if row is None:
                self.discovery.answered(link, answer)
                continue
            answered = True
            if answer.refusal:
                self._refuse(row, answer.refusal, is_cheap_to_try=True)
            else:
                self.refusals.note_taken(row)
                sent.append(row.seq)
        if sent:
            self._outbox.mark_sent(sent)
        return answered

    def _refuse(self, row: Stored, cause: str, is_cheap_to_try: bool = False) -> None:
        self.was_refused = True
        self.refusals.note_refusal(row, cause, is_cheap_to_try)
        self._report(self.refusals.cause)

    def _report(self, trouble: str | None) -> None:
        if trouble and trouble != self._trouble:
            log.warning("the broker at %s %s", self._login, trouble)
            self._trouble = trouble


def _take_all(waiting: queue.Queue[Item], wait_s: float) -> list[Item]:
    """Wait for a first item, and return it with those that are there by then."""
    try:
        first = waiting.get(timeout=wait_s)
    except queue.Empty:
        return []
    return [first, *(waiting.get_nowait() for _ in range(waiting.qsize()))]
