"""One connection to a broker, on a session that outlives it. Nothing is acknowledged unasked."""

import logging
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from paho.mqtt.client import Client, ConnectFlags, MQTTMessage
from paho.mqtt.enums import MQTTErrorCode
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode

from trapline.errors import ConfigError, TraplineError
from trapline.messages.envelope import topic_of
from trapline.mqtt.login import KEEPALIVE_S, Login
from trapline_fleet.intake.reading import Delivery

log = logging.getLogger(__name__)

# How many the broker may send ahead of the acknowledgements. It is several batches, so that the
# broker makes the next ready while one is being stored.
WINDOW = 10_000
_BATCH_BYTES = 16_000_000
SESSION_S = 7 * 24 * 3600
_CONNECT_S = 10.0
# A batch ends at a lull, or at this age.
_LULL_S, _BATCH_S = 0.005, 1.0
_EVERYTHING = "trapline/#"


class BrokerError(TraplineError):
    """The connection is over. Its text follows the broker's name."""


class RefusedError(BrokerError):
    """The broker answered, and said no."""


class Subscription:
    """One connection, which runs in its caller's thread and never reconnects.

    A message's ID means nothing on another connection, where the unacknowledged come again.
    """

    def __init__(self, login: Login, client_id: str, group: str | None) -> None:
        self._login, self._group = login, group
        # The broker confirms the subscription only after the messages that were waiting.
        self._is_connected = self.is_subscribed = False
        # Whether the broker still had this session, and how long it says that it will keep it.
        self.is_resumed, self.session_s = False, SESSION_S
        self._refusal: str | None = None
        self._last_refusal_of_command = ""
        session = {} if login.is_v5 else {"clean_session": False}
        try:
            self._client = client = login.new_client(client_id, manual_ack=True, **session)
        except ConfigError as error:
            raise BrokerError(f"cannot be reached ({error})") from None
        client.on_connect, client.on_subscribe = self._on_connect, self._on_subscribe
        client.on_publish, client.on_message = self._on_publish, self._on_message
        self._batch: list[MQTTMessage] = []
        self._batch_bytes = 0

    def open(self) -> None:
        options: dict[str, Any] = {}
        if self._login.is_v5:
            limits = Properties(PacketTypes.CONNECT)
            limits.SessionExpiryInterval, limits.ReceiveMaximum = SESSION_S, WINDOW
            options = {"clean_start": False, "properties": limits}
        try:
            self._client.connect(self._login.host, self._login.port, KEEPALIVE_S, **options)
        except OSError as error:
            raise BrokerError(f"cannot be reached ({error})") from None
        deadline = time.monotonic() + _CONNECT_S
        while not self._is_connected:
            self._check(self._client.loop(0.1))
            if time.monotonic() > deadline:
                raise BrokerError("does not answer; check mqtt:// against mqtts://")

    def close(self) -> None:
        with suppress(OSError):
            self._client.disconnect()

    def receive(self, wait_s: float) -> list[Delivery]:
        """Return what comes before the next lull. Call `acknowledge` before the next call."""
        self._check(self._client.loop(0 if self._batch else wait_s))
        deadline, size = time.monotonic() + _BATCH_S, 0
        while size < len(self._batch) and self._batch_bytes < _BATCH_BYTES:
            size = len(self._batch)
            self._check(self._client.loop(_LULL_S))
            if time.monotonic() > deadline:
                break
        return [Delivery(one.topic, bytes(one.payload), one.retain) for one in self._batch]

    def acknowledge(self) -> None:
        batch, self._batch, self._batch_bytes = self._batch, [], 0
        for message in batch:
            self._check(self._client.ack(message.mid, message.qos))

    def publish(self, topic: str, payload: str) -> None:
        self._client.publish(topic, payload, qos=1)

    def _check(self, outcome: MQTTErrorCode) -> None:
        if self._refusal:
            raise RefusedError(self._refusal)
        if outcome:
            hint = "" if self._is_connected else " at once; check mqtt:// against mqtts://"
            raise BrokerError(f"dropped the connection{hint}")

    def _on_connect(
        self, client: Client, _u: Any, flags: ConnectFlags, reason: ReasonCode, limits: Any
    ) -> None:
        self._is_connected, self.is_resumed = not reason.is_failure, flags.session_present
        self.session_s = getattr(limits, "SessionExpiryInterval", SESSION_S)
        if reason.is_failure:
            self._refusal = f"refused the connection ({reason})"
        elif not self._group:
            client.subscribe(_EVERYTHING, qos=1)
        else:
            # A status has no time, so each collector takes them all, in order. And a shared
            # subscription brings nothing retained: that is fetched by subscribing for a moment.
            retained = [topic_of("+", kind) for kind in ("health", "counts")]
            topics = [f"$share/{self._group}/{_EVERYTHING}", topic_of("+", "status"), *retained]
            client.subscribe([(topic, 1) for topic in topics])
            client.unsubscribe(retained)

    def _on_subscribe(self, _c: Client, _u: Any, _m: int, reasons: Sequence[Any], _p: Any) -> None:
        self.is_subscribed = True
        if failure := next((reason for reason in reasons if reason.is_failure), None):
            self._refusal = f"refused the subscription ({failure})"

    def _on_message(self, _c: Client, _u: Any, message: MQTTMessage) -> None:
        self._batch.append(message)
        self._batch_bytes += len(message.payload)

    def _on_publish(self, _c: Client, _u: Any, _m: int, reason: ReasonCode, _p: Any) -> None:
        if reason.is_failure and str(reason) != self._last_refusal_of_command:
            self._last_refusal_of_command = str(reason)
            log.warning(
                "the broker refused a resend (%s); let this user write trapline/+/command", reason
            )
