"""What the trap asks of a camera's driver."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Request:
    kind: str
    target: str
    size: list[int] | None
    focus_cm: float | None
    warm_up_s: float
    deadline_s: float
    # The capture brings these up to date.
    locks: dict[str, Any]
    # For a live view. Otherwise it takes one photo.
    endless: bool = False
