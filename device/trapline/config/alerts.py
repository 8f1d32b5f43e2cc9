"""The grower's limits, and where alerts are sent."""

import re
from typing import Annotated

from pydantic import AfterValidator, Field, SecretStr

from trapline.settings import Strict, Whole

Count = Annotated[Whole, Field(ge=1)]
# A species, or ALL, to the number of new catches that raises an alert.
Limits = dict[str, Count]

# In a table of limits, this is always every insect, named or not.
ALL = "all"
# A species that is itself called "all" is written as in a CSV whose column has a taken name.
_SPECIES_CALLED_ALL = f"{ALL} (species)"


def limit_key(label: str) -> str:
    """Return how a species is written in a table of limits."""
    return _SPECIES_CALLED_ALL if label == ALL else label


def limited_species(key: str) -> str | None:
    """Return the species that a key of a table of limits means, or None for every insect."""
    return {ALL: None, _SPECIES_CALLED_ALL: ALL}.get(key, key)


class AlertsConfig(Strict):
    per_day: Limits = Field(default_factory=dict)
    per_week: Limits = Field(default_factory=dict)
    unfamiliar_per_day: Count = 10
    blind_frames: Whole = Field(default=3, ge=1, le=1000)


def _is_url(url: SecretStr) -> SecretStr:
    text = url.get_secret_value().strip()
    if not re.match(r"[A-Za-z0-9]+://", text):
        raise ValueError("begin a URL with its service, as in ntfys://ntfy.sh/YOUR-TOPIC")
    if not text.isprintable():
        raise ValueError("the URL has a line break or an invisible character; type it again")
    return SecretStr(text)


_Url = Annotated[SecretStr, AfterValidator(_is_url)]


class NotifyConfig(Strict):
    # Apprise's URLs. They hold passwords and tokens.
    urls: tuple[_Url, ...] = Field(default=(), max_length=20)
