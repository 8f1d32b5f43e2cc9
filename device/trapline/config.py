"""The trap's settings, from a TOML file and the command line."""

import hashlib
import re
import uuid
from contextlib import suppress
from pathlib import Path
from urllib.parse import SplitResult, urlsplit
from zoneinfo import ZoneInfo

import tzlocal
from pydantic import Field, field_validator

from trapline.settings import SettingsPath, Strict

DEFAULT_STATE = Path("trapline-state")
_BROKER_FORM = (
    "use mqtt://HOST:PORT, or mqtts://HOST:PORT for TLS, and percent-encode a password's signs"
)


def hardware_trap_id() -> str:
    """From the board's serial number, or else a network address: cloned SD cards differ."""
    identity = b""
    with suppress(OSError):
        identity = Path("/proc/device-tree/serial-number").read_bytes()
    return "trap-" + hashlib.sha256(identity or str(uuid.getnode()).encode()).hexdigest()[:8]


class CameraConfig(Strict):
    source: SettingsPath | None = None


class CardConfig(Strict):
    full_scan_every: int = Field(default=36, ge=1)
    warn_coverage: float = Field(default=0.2, gt=0, le=1)


class MqttConfig(Strict):
    broker: str | None = Field(default=None, repr=False)

    @field_validator("broker")
    @classmethod
    def _is_url(cls, broker: str) -> str:
        try:
            url = urlsplit(broker)
            extras = url.path.strip("/") or url.query or url.fragment
            sound = url.scheme in ("mqtt", "mqtts") and url.port != 0 and not extras
            sound = sound and bool((url.hostname or "").encode("idna"))
        except ValueError:
            # Its own message may quote part of a password.
            sound = False
        if not sound:
            raise ValueError(_BROKER_FORM)
        return broker

    @property
    def url(self) -> SplitResult | None:
        return urlsplit(self.broker) if self.broker else None


class TrapConfig(Strict):
    trap_id: str = Field(default_factory=hardware_trap_id)
    state: SettingsPath = DEFAULT_STATE
    model: SettingsPath | None = None
    timezone: str = Field(default_factory=lambda: tzlocal.get_localzone_name() or "UTC")
    camera: CameraConfig = CameraConfig()
    card: CardConfig = CardConfig()
    mqtt: MqttConfig = MqttConfig()

    @field_validator("trap_id")
    @classmethod
    def _fits_a_topic(cls, trap_id: str) -> str:
        if not re.fullmatch(r"\w(?:[\w. -]{0,62}[\w.-])?", trap_id):
            raise ValueError(
                f"{trap_id!r} cannot be part of an MQTT topic; use up to 64 letters, digits, "
                "spaces, '.', '_' or '-', beginning with a letter or digit"
            )
        return trap_id

    @field_validator("timezone")
    @classmethod
    def _is_zone(cls, timezone: str) -> str:
        try:
            ZoneInfo(timezone)
        except (KeyError, ValueError, OSError):
            raise ValueError(f"{timezone!r} is unknown; use a name like Europe/Amsterdam") from None
        return timezone
