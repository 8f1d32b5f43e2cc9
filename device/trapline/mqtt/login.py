"""How a trap or a collector connects to its broker."""

import ssl
from dataclasses import dataclass
from typing import Any
from urllib.parse import SplitResult, unquote

from paho.mqtt.client import Client, MQTTv5, MQTTv311
from paho.mqtt.enums import CallbackAPIVersion

from trapline.backoff import Backoff
from trapline.config import MqttConfig
from trapline.errors import ConfigError

# A link that goes silent is given up after twice this time, so that a new one is up within 35 s.
KEEPALIVE_S = 12


def reconnection_backoff() -> Backoff:
    return Backoff(0.25, 10.0)


@dataclass(frozen=True)
class Login:
    config: MqttConfig
    url: SplitResult
    # The user, if there is a password and the settings name nobody.
    usual_user: str

    def __repr__(self) -> str:
        return f"{self.host}:{self.port}"

    @property
    def host(self) -> str:
        return self.url.hostname or ""

    @property
    def port(self) -> int:
        return self.url.port or (8883 if self.url.scheme == "mqtts" else 1883)

    @property
    def is_v5(self) -> bool:
        return self.config.protocol == "5"

    def new_client(self, client_id: str, **options: Any) -> Client:
        """Return a client for one connection, with the password and certificates as they are now.

        It does not reconnect: paho would send its queue again, even the message that got it
        dropped. Raises ConfigError if a file cannot be read.
        """
        client = Client(
            CallbackAPIVersion.VERSION2,
            client_id,
            protocol=MQTTv5 if self.is_v5 else MQTTv311,
            reconnect_on_failure=False,
            **options,
        )
        password = self._password()
        user = self.config.username or unquote(self.url.username or "")
        if user or password:
            client.username_pw_set(user or self.usual_user, password)
        if self.url.scheme == "mqtts":
            client.tls_set_context(self._tls())
        return client

    def _password(self) -> str | None:
        if not (path := self.config.password_file):
            return self.url.password and unquote(self.url.password)
        try:
            lines = path.read_text(encoding="utf-8-sig").strip().splitlines()
        except (OSError, UnicodeDecodeError) as error:
            cause = getattr(error, "strerror", "is not UTF-8 text")
            raise ConfigError(f"mqtt.password_file: {path}: {cause}") from None
        if len(lines) != 1 or "\0" in lines[0]:
            raise ConfigError(
                "mqtt.password_file must hold the password alone, on one line of UTF-8"
            )
        return lines[0]

    def _tls(self) -> ssl.SSLContext:
        key = "ca_file"
        try:
            tls = ssl.create_default_context(cafile=self.config.ca_file)
            if self.config.cert_file:
                key = "cert_file or key_file"
                # With no password given, OpenSSL would wait for one on the terminal.
                tls.load_cert_chain(self.config.cert_file, self.config.key_file, password="")
        except OSError as error:
            raise ConfigError(
                f"mqtt.{key}: {error.strerror}; give an unencrypted PEM file"
            ) from None
        return tls


def login_of(config: MqttConfig, usual_user: str) -> Login | None:
    """Return the login after checking that its files can be read, or None without a broker."""
    if config.url is None:
        return None
    login = Login(config, config.url, usual_user)
    login.new_client("check")
    return login
