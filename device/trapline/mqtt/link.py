"""One connection to a broker. paho's thread only queues what happens; it touches nothing else."""

import queue
import ssl
import sys
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple
from urllib.parse import unquote

from paho.mqtt.client import Client, MQTTMessage, MQTTv5, MQTTv311
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.reasoncodes import ReasonCode
from paho.mqtt.subscribeoptions import SubscribeOptions

from trapline.config import MqttConfig
from trapline.errors import ConfigError
from trapline.mqtt.messages import MAX_BYTES

_MAX_COMMANDS = 100
_MAX_COMMAND_BYTES = 4000
# A PUBLISH packet's header, lengths and ID.
_OVERHEAD_BYTES = 12


class Answer(NamedTuple):
    mid: int
    # Why the broker would not take the message.
    refusal: str | None


@dataclass(frozen=True)
class Login:
    host: str
    port: int
    is_v5: bool
    username: str | None
    password: str | None
    tls: ssl.SSLContext | None

    def __repr__(self) -> str:
        return f"{self.host}:{self.port}"


def login_of(config: MqttConfig, trap_id: str) -> Login | None:
    """Read the files that the settings name. None if there is no broker."""
    if (url := config.url) is None:
        return None
    password, tls = url.password and unquote(url.password), None
    if config.password_file:
        try:
            lines = config.password_file.read_text(encoding="utf-8-sig").strip().splitlines()
        except (OSError, UnicodeDecodeError) as error:
            cause = getattr(error, "strerror", "is not UTF-8 text")
            raise ConfigError(f"mqtt.password_file: {config.password_file}: {cause}") from None
        if len(lines) != 1 or "\0" in lines[0]:
            raise ConfigError(
                "mqtt.password_file must hold the password alone, on one line of UTF-8"
            )
        password = lines[0]
    if url.scheme == "mqtts":
        key = "ca_file"
        try:
            tls = ssl.create_default_context(cafile=config.ca_file)
            if config.cert_file:
                key = "cert_file or key_file"
                # With no password given, OpenSSL would wait for one on the terminal.
                tls.load_cert_chain(config.cert_file, config.key_file, password="")
        except OSError as error:
            raise ConfigError(
                f"mqtt.{key}: {error.strerror}; give an unencrypted PEM file"
            ) from None
    username = config.username or unquote(url.username or "") or (trap_id if password else None)
    port = url.port or (8883 if tls else 1883)
    return Login(url.hostname or "", port, config.protocol == "5", username, password, tls)


def client_for(login: Login, client_id: str, **options: Any) -> Client:
    """Not connected yet, and it does not reconnect by itself."""
    client = Client(
        CallbackAPIVersion.VERSION2,
        client_id,
        protocol=MQTTv5 if login.is_v5 else MQTTv311,
        reconnect_on_failure=False,
        **options,
    )
    if login.username:
        client.username_pw_set(login.username, login.password)
    if login.tls:
        client.tls_set_context(login.tls)
    return client


class Link:
    """One attempt: once it has failed or dropped, it stays so.

    A paho client that reconnects sends its queue again, even the message that got it dropped.
    """

    def __init__(
        self, login: Login, client_id: str, will_topic: str | None = None, listen: str | None = None
    ) -> None:
        # Not SimpleQueue: on Python 3.10 its `get` with a timeout of 0 can wait for ever.
        self.answers: queue.Queue[Answer] = queue.Queue()
        self.commands: queue.Queue[MQTTMessage] = queue.Queue(_MAX_COMMANDS)
        self.is_up = self.is_over = self.was_refused = False
        self.trouble: str | None = None
        self.heard_birth = threading.Event()
        # The numbers of the subscriptions that the broker has answered.
        self.subscribed: set[int] = set()
        self._max_packet_bytes = 2 * MAX_BYTES
        self._login, self._listen = login, listen

        self._client = client = client_for(login, client_id)
        if will_topic:
            client.will_set(will_topic, "offline", qos=1, retain=True)
        client.on_connect, client.on_connect_fail = self._on_connect, self._on_connect_fail
        client.on_disconnect, client.on_publish = self._on_disconnect, self._on_publish
        client.on_message = self._on_message
        client.on_subscribe = lambda _c, _u, mid, *_: self.subscribed.add(mid)
        client.connect_async(login.host, login.port)
        client.loop_start()

    def wait_until_up(self, timeout_s: float) -> bool:
        deadline = time.monotonic() + timeout_s
        while not (self.is_up or self.trouble) and time.monotonic() < deadline:
            time.sleep(0.02)
        return self.is_up

    def fits(self, topic: str, payload: str) -> bool:
        """paho ignores the size limit that a broker states."""
        return len((topic + payload).encode()) + _OVERHEAD_BYTES <= self._max_packet_bytes

    def publish(self, topic: str, payload: str, retain: bool = False) -> int:
        return self._client.publish(topic, payload, qos=1, retain=retain).mid

    def listen_for_birth(self, topic: str) -> int | None:
        def on_status(_c: Client, _u: Any, message: MQTTMessage) -> None:
            if message.payload == b"online" and not message.retain:
                self.heard_birth.set()

        self._client.message_callback_add(topic, on_status)
        return self._client.subscribe(topic, qos=1)[1]

    def close(self) -> None:
        self._client.disconnect()
        self._client.loop_stop()

    def _on_connect(
        self, client: Client, _u: Any, _f: Any, reason: ReasonCode, limits: Any
    ) -> None:
        if reason.is_failure:
            self.trouble, self.was_refused = f"refused the connection ({reason})", True
            self.is_over = True
            return
        self._max_packet_bytes = getattr(limits, "MaximumPacketSize", self._max_packet_bytes)
        if self._listen and self._login.is_v5:
            # Or a retained command would pass for a plain one when it is first sent.
            client.subscribe(self._listen, options=SubscribeOptions(qos=1, retainAsPublished=True))
        elif self._listen:
            client.subscribe(self._listen, qos=1)
        self.trouble, self.is_up = None, True

    def _on_connect_fail(self, *_: object) -> None:
        # paho passes no cause, but calls this while it handles the exception.
        self.trouble = f"cannot be reached ({sys.exc_info()[1]})"
        # Its thread now ends, without a call of `on_disconnect`.
        self.is_over = True

    def _on_disconnect(self, _c: Client, _u: Any, _f: Any, reason: ReasonCode, _p: Any) -> None:
        early = (
            "" if self.is_up else " at once; check mqtt:// against mqtts://, and any certificate"
        )
        self.trouble = self.trouble or f"dropped the connection ({reason}){early}"
        self.is_up, self.is_over = False, True

    def _on_publish(self, _c: Client, _u: Any, mid: int, reason: ReasonCode, _p: Any) -> None:
        self.answers.put(Answer(mid, str(reason) if reason.is_failure else None))

    def _on_message(self, _c: Client, _u: Any, message: MQTTMessage) -> None:
        if len(message.payload) <= _MAX_COMMAND_BYTES:
            with suppress(queue.Full):
                self.commands.put_nowait(message)
