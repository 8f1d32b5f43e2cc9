"""The trap's settings, from a TOML file and the command line."""

import hashlib
import re
import uuid
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Annotated, Literal, NamedTuple
from urllib.parse import SplitResult, urlsplit

import tzlocal
from pydantic import (
    AfterValidator,
    Field,
    InstanceOf,
    ValidationInfo,
    field_validator,
    model_validator,
)

from trapline.clock import zone_named
from trapline.config.address import Address
from trapline.config.alerts import AlertsConfig, NotifyConfig
from trapline.config.source import Source
from trapline.runners import Backend
from trapline.settings import Number, SettingsPath, Strict, Whole

DEFAULT_STATE = Path("trapline-state")
_BROKER_FORM = (
    "use mqtt://HOST:PORT, or mqtts://HOST:PORT for TLS, and percent-encode a password's signs"
)
Share = Annotated[Number, Field(ge=0, le=1)]
Millimetres = Annotated[Number, Field(ge=10, le=5000)]
Side = Annotated[Whole, Field(ge=160, le=20_000)]
DateOrder = Literal["day-first", "month-first", "year-first"]


class Hours(NamedTuple):
    """Minutes of the local day. The end may be on the next one."""

    start: int
    end: int

    def contain(self, local: datetime) -> bool:
        day, minute = 24 * 60, local.hour * 60 + local.minute
        return (minute - self.start) % day <= (self.end - self.start - 1) % day


def _is_zone(timezone: str) -> str:
    if zone_named(timezone) is None:
        raise ValueError(f"{timezone!r} is unknown; use a name like Europe/Amsterdam")
    return timezone


TimeZone = Annotated[str, AfterValidator(_is_zone)]


def hardware_trap_id() -> str:
    """Derive an ID from the board's serial number or address, so that cloned SD cards differ."""
    identity = b""
    with suppress(OSError):
        identity = Path("/proc/device-tree/serial-number").read_bytes()
    return "trap-" + hashlib.sha256(identity or str(uuid.getnode()).encode()).hexdigest()[:8]


class SiteConfig(Strict):
    name: str | None = Field(default=None, max_length=200)
    latitude: Number | None = Field(default=None, ge=-90, le=90)
    longitude: Number | None = Field(default=None, ge=-180, le=180)

    @model_validator(mode="after")
    def _both_or_neither(self) -> "SiteConfig":
        if (self.latitude is None) != (self.longitude is None):
            raise ValueError("give both latitude and longitude, or neither")
        return self


class CameraConfig(Strict):
    source: InstanceOf[Source] | None = None
    # Left, top, right and bottom, as shares of the upright photo.
    roi: tuple[Share, Share, Share, Share] = (0, 0, 1, 1)
    interval_s: Number = Field(default=600, ge=1, le=604_800)
    hours: Hours | None = None
    size: tuple[Side, Side] | None = None
    focus_cm: Number | None = Field(default=None, ge=2)
    warm_up_s: Number = Field(default=2, ge=0, le=20)
    # The service's watchdog waits longer than this.
    deadline_s: Number = Field(default=45, ge=1, le=120)
    date_order: DateOrder | None = None
    video_step: Whole = Field(default=1, ge=1)
    video_frame_s: Number | None = Field(default=None, gt=0, le=604_800)

    @field_validator("source", mode="before")
    @classmethod
    def _names_a_source(cls, source: object, info: ValidationInfo) -> Source:
        if isinstance(source, Source):
            return source
        if not isinstance(source, str):
            raise ValueError("give it in quotes")
        return Source.parse(source, info.context or Path())

    @field_validator("hours", mode="before")
    @classmethod
    def _is_a_span(cls, hours: object) -> Hours:
        time = r"\s*([01]?\d|2[0-3]|24(?=:00)):([0-5]\d)\s*"
        if found := re.fullmatch(f"{time}-{time}", str(hours)):
            numbers = list(map(int, found.groups()))
            span = Hours(numbers[0] * 60 + numbers[1], numbers[2] * 60 + numbers[3])
            if span.start != span.end:
                return span
        raise ValueError('give two different local times with a hyphen, such as "06:00-20:30"')

    @model_validator(mode="after")
    def _fits_together(self) -> "CameraConfig":
        left, top, right, bottom = self.roi
        if min(right - left, bottom - top) < 0.05:
            raise ValueError("roi is [left, top, right, bottom], and spans at least 0.05 each way")
        if self.warm_up_s >= self.deadline_s:
            raise ValueError("deadline_s must be longer than warm_up_s")
        kind = self.source.kind if self.source else None
        for key, kinds in (
            ("hours", ("picamera2", "csi", "usb", "stream")),
            ("size", ("picamera2", "csi", "usb")),
            ("focus_cm", ("picamera2",)),
        ):
            if kind and getattr(self, key) and kind not in kinds:
                raise ValueError(f"{key} has no effect on this source, only on {', '.join(kinds)}")
        return self


class CardConfig(Strict):
    size_mm: tuple[Millimetres, Millimetres] | None = None
    full_scan_every: Whole = Field(default=36, ge=1)
    warn_coverage: Number = Field(default=0.2, gt=0, le=1)
    warn_days: Number = Field(default=28, gt=0)


class WebConfig(Strict):
    # None is loopback, on any port if the usual one is taken.
    listen: InstanceOf[Address] | Literal["off"] | None = None
    hosts: tuple[Annotated[str, Field(pattern=r"^[\w.-]+$")], ...] = ()

    @field_validator("listen", mode="before")
    @classmethod
    def _is_an_address(cls, listen: object) -> object:
        return listen if listen == "off" else Address.parse(str(listen))


class StorageConfig(Strict):
    max_mb: Number = Field(default=2000, ge=20)
    min_free_mb: Number = Field(default=200, ge=10)
    keep_photos: bool = True


class MqttConfig(Strict):
    broker: str | None = Field(default=None, repr=False)
    protocol: Literal["5", "3.1.1"] = "5"
    username: str | None = None
    password_file: SettingsPath | None = None
    ca_file: SettingsPath | None = None
    cert_file: SettingsPath | None = None
    key_file: SettingsPath | None = None
    commands: tuple[Literal["capture", "new_card"], ...] = ()
    home_assistant: bool = Field(default=True, strict=True)
    discovery_prefix: str = Field(default="homeassistant", pattern=r"^[\w-]+(/[\w-]+)*$")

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

    @model_validator(mode="after")
    def _fits_together(self) -> "MqttConfig":
        if self.key_file and not self.cert_file:
            raise ValueError("key_file needs a cert_file")
        if url := self.url:
            if (self.ca_file or self.cert_file) and url.scheme != "mqtts":
                raise ValueError("certificates need a broker that begins with mqtts://")
            if (self.username and url.username) or (self.password_file and url.password):
                raise ValueError("the user or password is given twice; take it out of the broker")
        return self

    @property
    def url(self) -> SplitResult | None:
        return urlsplit(self.broker) if self.broker else None


class TrapConfig(Strict):
    trap_id: str = Field(default_factory=hardware_trap_id)
    state: SettingsPath = DEFAULT_STATE
    model: SettingsPath | None = None
    backend: Backend = "auto"
    timezone: TimeZone = Field(default_factory=lambda: tzlocal.get_localzone_name() or "UTC")
    site: SiteConfig = SiteConfig()
    camera: CameraConfig = CameraConfig()
    card: CardConfig = CardConfig()
    alerts: AlertsConfig = AlertsConfig()
    notify: NotifyConfig = NotifyConfig()
    web: WebConfig = WebConfig()
    storage: StorageConfig = StorageConfig()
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
