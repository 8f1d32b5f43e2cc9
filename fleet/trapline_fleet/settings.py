"""The server's settings, from a TOML file and the command line."""

from pathlib import Path

from pydantic import Field, ValidationInfo, field_validator

from trapline.config import MqttConfig, TimeZone, WebConfig
from trapline.config.alerts import Limits, NotifyConfig
from trapline.settings import Number, Strict
from trapline_fleet.plain.settings import CardsConfig


class ServiceConfig(Strict):
    silent_after_h: Number = Field(default=1, gt=0)
    rising_factor: Number = Field(default=2, gt=1)

    @property
    def silent_after_s(self) -> float:
        return self.silent_after_h * 3600


class SiteAlerts(Strict):
    per_week: Limits = Field(default_factory=dict)


class FleetAlerts(SiteAlerts):
    """The grower's limits for the whole fleet, and for some of its sites."""

    sites: dict[str, SiteAlerts] = Field(default_factory=dict)


class FleetConfig(Strict):
    db: str = Field(default="trapline-fleet.db", min_length=1, repr=False)
    # For traps that do not say theirs.
    timezone: TimeZone | None = None
    mqtt: MqttConfig = MqttConfig()
    web: WebConfig = WebConfig()
    service: ServiceConfig = ServiceConfig()
    cards: CardsConfig = CardsConfig()
    alerts: FleetAlerts = FleetAlerts()
    notify: NotifyConfig = NotifyConfig()

    @field_validator("db")
    @classmethod
    def _beside_the_file(cls, db: str, info: ValidationInfo) -> str:
        return db if "://" in db else str((info.context or Path()) / Path(db).expanduser())

    @field_validator("mqtt")
    @classmethod
    def _suits_a_collector(cls, mqtt: MqttConfig) -> MqttConfig:
        if given := mqtt.model_fields_set & {"commands", "home_assistant", "discovery_prefix"}:
            raise ValueError(f"{min(given)} is a trap's setting, and has no effect on a collector")
        return mqtt
