"""The collector's settings for cards without a camera."""

from pydantic import Field

from trapline.settings import Number, SettingsPath, Strict


class CardsConfig(Strict):
    # None is the starter.
    model: SettingsPath | None = None
    max_mb: Number = Field(default=2000, gt=0)
