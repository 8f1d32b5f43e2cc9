"""One connection to a broker, in a thread that alone touches paho and only queues what happens."""

import itertools
import logging
import queue
import select
import socket
import ssl
import threading
import time
from collections import deque
from contextlib import suppress
from typing import Any, NamedTuple

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.reasoncodes import ReasonCode
from paho.mqtt.subscribeoptions import SubscribeOptions

from trapline.errors import ConfigError
from trapline.messages.envelope import MAX_BYTES
from trapline.mqtt.login import KEEPALIVE_S, Login

log = logging.getLogger(__name__)

_MAX_COMMANDS = 100
_MAX_COMMAND_BYTES = 4000
# A PUBLISH packet's header, lengths and ID.
_OVERHEAD_BYTES = 12
# Unacknowledged messages, unless the broker allows fewer. It is Mosquitto's default.
_MAX_IN_FLIGHT = 20
# While nothing is sent or received, paho is given its turn this often, to keep the link alive.
_QUIET_S = 1.0


class Answer(NamedTuple):
    # What `publish` or `listen_for_birth` returned.
    ticket: int
    # Why the broker would not take the message.
    refusal: str | None


class _Request(NamedTuple):
    ticket: int
    topic: str
    # None asks for a subscription.
    payload: str | None
    retain: bool = False


class Link:
    """A single attempt to connect. However it fails or ends, `is_over` becomes true for good."""

    def __init__(
        self, login: Login, client_id: str, will_topic: str | None = None, listen: str | None = None
    ) -> None:
        # Not SimpleQueue: on Python 3.10 its `get` with a timeout of 0 can wait for ever.
        self.answers: queue.Queue[Answer] = queue.Queue()
        self.commands: queue.Queue[MQTTMessage] = queue.Queue(_MAX_COMMANDS)
        self.is_up = self.is_over = self.was_refused = False
        self.trouble: str | None = None
        self.heard_birth = threading.Event()
        self._login, self._listen = login, listen
        self._max_packet_bytes, self._max_in_flight = 2 * MAX_BYTES, _MAX_IN_FLIGHT
        self._tickets = itertools.count(1)
        self._waiting: deque[_Request] = deque()
        self._ticket_of_mid: dict[int, int] = {}
        self._progress_s = 0.0
        self._is_closing = False
        # A byte through this pair wakes the thread.
        self._bell, self._ear = socket.socketpair()
        self._bell.setblocking(False)
        self._ringing = threading.Lock()
        self._thread = threading.Thread(target=self._run, args=(client_id, will_topic), daemon=True)
        self._thread.start()

    def wait_until_up(self, timeout_s: float) -> bool:
        deadline = time.monotonic() + timeout_s
        while not (self.is_up or self.is_over) and time.monotonic() < deadline:
            time.sleep(0.02)
        return self.is_up

    def fits(self, topic: str, payload: str) -> bool:
        """Return whether a message is within the broker's size limit, which paho ignores."""
        return len((topic + payload).encode()) + _OVERHEAD_BYTES <= self._max_packet_bytes

    def publish(self, topic: str, payload: str, retain: bool = False) -> int:
        return self._ask(_Request(next(self._tickets), topic, payload, retain))

    def listen_for_birth(self, topic: str) -> int:
        return self._ask(_Request(next(self._tickets), topic, None))

    def close(self) -> None:
        self._is_closing = True
        self._wake()
        # A name that is being looked up cannot be hurried, and the trap must not wait for it.
        self._thread.join(1)

    def _ask(self, request: _Request) -> int:
        self._waiting.append(request)
        self._wake()
        return request.ticket

    def _wake(self) -> None:
        # The pair is full if the thread has yet to look, and closed if it has ended.
        with self._ringing, suppress(OSError):
            self._bell.send(b".")

    def _run(self, client_id: str, will_topic: str | None) -> None:
        try:
            client = self._login.new_client(client_id)
            if will_topic:
                client.will_set(will_topic, "offline", qos=1, retain=True)
            client.on_connect, client.on_disconnect = self._on_connect, self._on_disconnect
            client.on_publish, client.on_subscribe = self._on_publish, self._on_subscribe
            client.on_message = self._on_message
            client.max_inflight_messages = _MAX_IN_FLIGHT
            client.connect(self._login.host, self._login.port, KEEPALIVE_S)
            self._loop(client)
        except (OSError, ConfigError) as error:
            self.trouble = f"cannot be reached ({error})"
        except Exception as error:
            log.debug("the connection failed", exc_info=True)
            self.trouble = f"sent what is not MQTT ({error!r})"
        finally:
            with self._ringing:
                self._bell.close()
                self._ear.close()
            self.is_up, self.is_over = False, True

    def _loop(self, client: Client) -> None:
        while not (self._is_closing or client.loop(0)):
            if not self._ticket_of_mid:
                self._progress_s = time.monotonic()
            elif time.monotonic() - self._progress_s > 2 * KEEPALIVE_S:
                self.trouble = "does not answer"
                break
            # paho ignores the broker's Receive Maximum, and its own limit is fixed by now.
            while self.is_up and self._waiting and len(self._ticket_of_mid) < self._max_in_flight:
                self._send(client, self._waiting.popleft())
            self._wait(client)
        client.disconnect()

    def _wait(self, client: Client) -> None:
        """Sleep until the broker or the trap has something to say."""
        stream = client.socket()
        # TLS may have read more from the socket than it has handed on.
        if stream is None or (isinstance(stream, ssl.SSLSocket) and stream.pending()):
            return
        unsent = [stream] if client.want_write() else []
        if self._ear in select.select([stream, self._ear], unsent, [], _QUIET_S)[0]:
            self._ear.recv(4096)

    def _send(self, client: Client, request: _Request) -> None:
        if request.payload is None:
            mid = client.subscribe(request.topic, qos=1)[1] or 0
        else:
            mid = client.publish(request.topic, request.payload, qos=1, retain=request.retain).mid
        self._ticket_of_mid[mid] = request.ticket

    def _on_connect(
        self, client: Client, _u: Any, _f: Any, reason: ReasonCode, limits: Any
    ) -> None:
        if reason.is_failure:
            self.trouble, self.was_refused = f"refused the connection ({reason})", True
            return
        self._max_packet_bytes = getattr(limits, "MaximumPacketSize", self._max_packet_bytes)
        self._max_in_flight = min(getattr(limits, "ReceiveMaximum", _MAX_IN_FLIGHT), _MAX_IN_FLIGHT)
        if self._listen and self._login.is_v5:
            # Or a retained command would pass for a plain one when it is first sent.
            client.subscribe(self._listen, options=SubscribeOptions(qos=1, retainAsPublished=True))
        elif self._listen:
            client.subscribe(self._listen, qos=1)
        self.is_up = True

    def _on_disconnect(self, _c: Client, _u: Any, _f: Any, reason: ReasonCode, _p: Any) -> None:
        if reason == "Keep alive timeout":
            trouble = "does not answer"
        else:
            early = " at once; check mqtt:// against mqtts://, and any certificate"
            # paho's word for a connection that ended without a reason.
            said = "" if reason == "Unspecified error" else f" ({reason})"
            trouble = f"dropped the connection{said}{'' if self.is_up else early}"
        self.trouble, self.is_up = self.trouble or trouble, False

    def _on_publish(self, _c: Client, _u: Any, mid: int, reason: ReasonCode, _p: Any) -> None:
        if ticket := self._ticket_of_mid.pop(mid, None):
            self._progress_s = time.monotonic()
            self.answers.put(Answer(ticket, str(reason) if reason.is_failure else None))

    def _on_subscribe(self, client: Client, _u: Any, mid: int, reasons: Any, _p: Any) -> None:
        self._on_publish(client, None, mid, reasons[0], None)

    def _on_message(self, _c: Client, _u: Any, message: MQTTMessage) -> None:
        if message.topic != self._listen:
            if message.payload == b"online" and not message.retain:
                self.heard_birth.set()
        elif len(message.payload) <= _MAX_COMMAND_BYTES:
            with suppress(queue.Full):
                self.commands.put_nowait(message)
