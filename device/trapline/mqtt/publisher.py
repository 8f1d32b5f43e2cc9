"""Deliver the outbox to a broker, in order and at least once."""

import logging
import queue
import sys
import time
from contextlib import suppress
from typing import Any
from urllib.parse import SplitResult, unquote

from paho.mqtt.client import Client, MQTTv5
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.reasoncodes import ReasonCode

from trapline.mqtt.messages import topic_of
from trapline.mqtt.outbox import Outbox

log = logging.getLogger(__name__)

GIVE_UP_S = 5.0
# paho's queue is in memory and unbounded, so it gets only this many messages at a time.
_WINDOW = 500


class Publisher:
    """paho's thread only queues acknowledgements; the store is touched by the caller's alone."""

    def __init__(self, outbox: Outbox, url: SplitResult) -> None:
        self._outbox = outbox
        self._status_topic = topic_of(outbox.trap_id, "status")
        self._acks: queue.SimpleQueue[tuple[int, ReasonCode]] = queue.SimpleQueue()
        self._seq_of_mid: dict[int, int] = {}
        self._last_offered = 0
        self._trouble: str | None = None
        # Whether the broker turned down the connection or any message.
        self.refused = False

        secure = url.scheme == "mqtts"
        host, port = url.hostname or "", url.port or (8883 if secure else 1883)
        self._address = f"{host}:{port}"
        client_id = f"trapline-{outbox.store_id}"
        self._client = client = Client(CallbackAPIVersion.VERSION2, client_id, protocol=MQTTv5)
        if url.username:
            client.username_pw_set(unquote(url.username), url.password and unquote(url.password))
        if secure:
            client.tls_set()
        client.will_set(self._status_topic, "offline", qos=1, retain=True)
        client.reconnect_delay_set(1, 30)
        client.on_connect = self._on_connect
        client.on_connect_fail = self._on_connect_fail
        client.on_disconnect = self._on_disconnect
        client.on_publish = lambda _c, _u, mid, reason, _p: self._acks.put((mid, reason))
        client.connect_async(host, port)
        client.loop_start()

    def pump(self, wait_s: float = 0) -> bool:
        """Hand paho what is waiting and record its answers. Returns whether any came."""
        # Offline, paho would queue the messages too, and send them before the status.
        if self._client.is_connected():
            for row in self._outbox.unsent(self._last_offered, _WINDOW - len(self._seq_of_mid)):
                info = self._client.publish(row.topic, row.payload, qos=1, retain=row.retain)
                self._seq_of_mid[info.mid] = self._last_offered = row.seq
        answers = []
        with suppress(queue.Empty):
            answers.append(self._acks.get(timeout=wait_s))
            while True:
                answers.append(self._acks.get_nowait())
        # The status message has no seq.
        outcomes = [(self._seq_of_mid.pop(mid, None), reason) for mid, reason in answers]
        for _, reason in outcomes:
            if reason.is_failure:
                self.refused = True
                self._report(f"refused a message ({reason}); it stays in the outbox")
        if sent := [seq for seq, reason in outcomes if seq and not reason.is_failure]:
            self._outbox.mark_sent(sent)
        return any(seq for seq, _ in outcomes)

    def drain(self) -> None:
        """Return once every message is answered, or none has been for GIVE_UP_S."""
        deadline = time.monotonic() + GIVE_UP_S
        while self._seq_of_mid or self._outbox.unsent(self._last_offered, 1):
            if self.pump(wait_s=0.05):
                deadline = time.monotonic() + GIVE_UP_S
            elif time.monotonic() > deadline:
                return

    def __enter__(self) -> "Publisher":
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        if self._client.is_connected():
            # A clean disconnect discards the will.
            status = "offline" if failure else "stopped"
            info = self._client.publish(self._status_topic, status, qos=1, retain=True)
            with suppress(RuntimeError):
                info.wait_for_publish(2)
        self._client.disconnect()
        self._client.loop_stop()
        self.pump()
        if waiting := self._outbox.depth():
            log.warning("%d messages are stored but not delivered", waiting)

    def _on_connect(self, client: Client, _u: Any, _f: Any, reason: ReasonCode, _p: Any) -> None:
        if reason.is_failure:
            self.refused = True
            self._report(f"refused the connection ({reason})")
            return
        self._trouble = None
        log.info("connected to the broker at %s", self._address)
        # On every connection: a restarted broker may have lost it, or published the will.
        client.publish(self._status_topic, "online", qos=1, retain=True)

    def _on_connect_fail(self, *_: object) -> None:
        # paho passes no cause, but calls this while it handles the exception.
        self._report(f"cannot be reached ({sys.exc_info()[1]})")

    def _on_disconnect(self, _c: Client, _u: Any, _f: Any, reason: ReasonCode, _p: Any) -> None:
        if reason.is_failure and self._trouble is None:
            self._report(f"dropped the connection ({reason})")

    def _report(self, trouble: str) -> None:
        if trouble != self._trouble:
            log.warning("the broker at %s %s", self._address, trouble)
        self._trouble = trouble
