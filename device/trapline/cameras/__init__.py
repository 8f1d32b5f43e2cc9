"""Sources of frames."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import Protocol

from trapline.arrays import Pixels


@dataclass(frozen=True)
class Frame:
    name: str
    time: datetime
    # Changes whenever the file does, and is known without reading it.
    version: str
    # Both raise PhotoError. The digest is the same for a renamed copy.
    digest: Callable[[], str]
    read: Callable[[], Pixels]


class Camera(Protocol):
    def poll(self) -> Iterable[Frame]:
        """Return the frames that have come since the last call, oldest first.

        Raises CameraError while the source is out of reach.
        """
