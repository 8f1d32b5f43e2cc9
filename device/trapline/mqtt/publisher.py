"""Deliver the outbox to a broker, in order and at least once."""

import logging
import queue
import time
import uuid
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress

from paho.mqtt.client import MQTTMessage

from trapline.mqtt.herald import Herald
from trapline.mqtt.link import Answer, Link, Login
from trapline.mqtt.messages import topic_of
from trapline.mqtt.outbox import Outbox, Stored

log = logging.getLogger(__name__)

GIVE_UP_S = 5.0
RETRY_REFUSED_S = 3600.0
# paho's queue is in memory and unbounded, so it gets only this many messages at a time.
_WINDOW = 500
_MAX_PAUSE_S = 30.0
# Some brokers answer a message that they will not take by hanging up.
_MAX_DROPS = 3


class Publisher:
    def __init__(self, outbox: Outbox, login: Login) -> None:
        self._outbox, self._login = outbox, login
        self._in_flight: dict[int, Stored | None] = {}
        self._last_offered = 0
        self._greeted = self._dropped_on_discovery = False
        self._drops: Counter[int] = Counter()
        self._trouble: str | None = None
        self._pause_s, self._reconnect_s, self._retry_s = 0.0, 0.0, 0.0
        self._link: Link | None = self._connect()
        self.connections = 0
        self.herald = Herald()
        self.was_refused = False
        # Why the broker turned down messages that still wait. Unknown until each has been offered.
        self.refusal: str | None = None

    @property
    def outage(self) -> str | None:
        """Why there is no connection."""
        return self._trouble if not self._greeted else None

    def pump(self, wait_s: float = 0) -> bool:
        """Hand paho what is waiting and record the answers. Returns whether any came."""
        link = self._tend_link()
        if link is None:
            time.sleep(wait_s)
            return False
        if self._greeted:
            self._offer(link)
            # Last, and alone on the link, so that it is clear what a broker hangs up on.
            if (
                self.herald.is_due(link)
                and not self._is_busy()
                and (mid := self.herald.speak(link))
            ):
                self._in_flight[mid] = None
        return self._collect(link, wait_s)

    def drain(self) -> None:
        """Return once every message is answered, or none has been for GIVE_UP_S."""
        deadline = time.monotonic() + GIVE_UP_S
        while time.monotonic() < deadline and (
            not self._greeted or self._is_busy() or self.herald.is_due(self._link)
        ):
            if self.pump(wait_s=0.02):
                deadline = time.monotonic() + GIVE_UP_S

    def tell(self, name: str, payload: str, retain: bool = False) -> None:
        """Send what is not worth keeping, if there is a connection."""
        topic = topic_of(self._outbox.trap_id, name)
        if self._link and self._greeted and self._link.fits(topic, payload):
            self._in_flight[self._link.publish(topic, payload, retain)] = None

    def commands(self) -> Iterator[MQTTMessage]:
        with suppress(queue.Empty):
            for _ in range(self._link.commands.qsize() if self._link else 0):
                assert self._link
                yield self._link.commands.get_nowait()

    def rewind(self) -> None:
        """Offer again whatever is not sent."""
        self._last_offered, self._retry_s = 0, time.monotonic() + RETRY_REFUSED_S

    def close(self, status: str) -> None:
        """Write nothing to the store, whose failure may be why the trap is stopping."""
        if link := self._link:
            # A clean disconnect discards the will.
            self.tell("status", status, retain=True)
            deadline = time.monotonic() + 2
            while link.is_up and self._in_flight and time.monotonic() < deadline:
                for answer in _answers(link, wait_s=0.02):
                    self._in_flight.pop(answer.mid, None)
            link.close()

    def _is_busy(self) -> bool:
        return bool(self._in_flight or self._outbox.unsent(self._last_offered, 1))

    def _connect(self) -> Link:
        status, command = (topic_of(self._outbox.trap_id, name) for name in ("status", "command"))
        # Cloned SD cards share a store's ID, and two clients with one ID drop each other.
        client_id = uuid.uuid5(uuid.UUID(self._outbox.store_id), self._outbox.trap_id).hex[:15]
        return Link(self._login, f"trapline{client_id}", status, command)

    def _tend_link(self) -> Link | None:
        link = self._link
        if link is None:
            if time.monotonic() >= self._reconnect_s:
                self._link = self._connect()
            return None
        self._report(link.trouble)
        if link.is_over:
            self._drop(link)
            return None
        if link.is_up and not self._greeted:
            self._greet(link)
        return link

    def _greet(self, link: Link) -> None:
        log.info("connected to the broker at %s", self._login)
        self._greeted, self._trouble = True, None
        # A restarted broker may have lost what was retained, or published the will.
        self.tell("status", "online", retain=True)
        if self.connections and (last := self._outbox.last_retained()) and not self._drops:
            self._in_flight[link.publish(last.topic, last.payload, retain=True)] = None
        self.connections += 1
        if not (self._drops or self._dropped_on_discovery):
            self.rewind()

    def _drop(self, link: Link) -> None:
        link.close()
        self._collect(link, wait_s=0)
        self.was_refused |= link.was_refused
        # The broker is there, and the counts must not wait ever longer for discovery's sake.
        self._dropped_on_discovery = self.herald.dropped(link)
        if self._dropped_on_discovery:
            self._pause_s = 0.0
        waiting = list(self._in_flight.values())
        # It is to blame only if all that went before it was answered.
        if waiting and (suspect := waiting[0]):
            self._drops[suspect.seq] += 1
        seqs = [row.seq for row in waiting if row]
        self._last_offered = min([self._last_offered, *(seq - 1 for seq in seqs)])
        self._in_flight, self._greeted, self._link = {}, False, None
        self._reconnect_s = time.monotonic() + self._pause_s
        self._pause_s = min(_MAX_PAUSE_S, max(0.25, 2 * self._pause_s))

    def _offer(self, link: Link) -> None:
        if self.refusal and not self._in_flight and time.monotonic() > self._retry_s:
            self.rewind()
        # After a drop they go one by one, to find which of them causes it.
        room = (1 if self._drops else _WINDOW) - len(self._in_flight)
        rows = self._outbox.unsent(self._last_offered, room) if room > 0 else []
        newest = self._outbox.last_retained() if rows else None
        flying = {row.seq for row in self._in_flight.values() if row}
        for row in rows:
            self._last_offered = row.seq
            if self._drops[row.seq] >= _MAX_DROPS:
                self._drops.clear()
                self._refuse(row, "it hangs up; the message may be too large")
            elif not link.fits(row.topic, row.payload):
                self._refuse(row, "too large")
            elif row.seq not in flying:
                # An old message that is sent again must not replace the retained one.
                retain = row.retain and (newest is None or row.seq >= newest.seq)
                self._in_flight[link.publish(row.topic, row.payload, retain)] = row

    def _collect(self, link: Link, wait_s: float) -> bool:
        sent, answered = [], False
        for answer in _answers(link, wait_s):
            row = self._in_flight.pop(answer.mid, None)
            if row is None:
                self.herald.answered(link, answer)
                continue
            answered, self._pause_s = True, 0.0
            self._drops.pop(row.seq, None)
            if answer.refusal:
                self._refuse(row, answer.refusal)
            else:
                sent.append(row.seq)
        if sent:
            self._outbox.mark_sent(sent)
        return answered

    def _refuse(self, row: Stored, cause: str) -> None:
        self.was_refused, self._pause_s = True, 0.0
        self.refusal = f"refused a message to {row.topic} ({cause}); it stays in the outbox"
        self._report(self.refusal)

    def _report(self, trouble: str | None) -> None:
        if trouble and trouble != self._trouble:
            log.warning("the broker at %s %s", self._login, trouble)
            self._trouble = trouble


def _answers(link: Link, wait_s: float) -> list[Answer]:
    answers = []
    with suppress(queue.Empty):
        answers.append(link.answers.get(timeout=wait_s))
        while True:
            answers.append(link.answers.get_nowait())
    return answers
