"""What the trap says about itself."""

import platform
from contextlib import suppress
from pathlib import Path

import cv2

from trapline import __version__
from trapline.config import TrapConfig
from trapline.messages.kinds import Health, Site
from trapline.service.storage import free_mb


def machine_health(config: TrapConfig) -> Health:
    """Return the part of the health that is known even without the store and the model."""
    return Health(
        disk_free_mb=round(free_mb(config.state)),
        temperature_c=_temperature_c(),
        versions={
            "trapline": __version__,
            "python": platform.python_version(),
            "opencv": cv2.__version__,
        },
        site=Site(**config.site.model_dump()),
        timezone=config.timezone,
        warn_coverage=config.card.warn_coverage,
        per_week=config.alerts.per_week,
    )


def _temperature_c() -> float | None:
    """Return the reading of the hottest sensor, if there is any."""
    readings = []
    for zone in Path("/sys/class/thermal").glob("thermal_zone*"):
        # A Jetson's sensors fail or read nothing while their unit is off, and its power chip's
        # always reads 50 or 100.
        with suppress(OSError, ValueError):
            if b"PMIC" not in (zone / "type").read_bytes():
                readings.append(int((zone / "temp").read_bytes() or b"") / 1000)
    return max(readings, default=None)
