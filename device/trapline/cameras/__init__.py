"""Sources of frames."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING

from trapline.arrays import Pixels

if TYPE_CHECKING:
    # The process that takes photos has no use for the decoders.
    from trapline.vision.photo import Photo


@dataclass(frozen=True)
class Frame:
    name: str
    time: datetime
    # Changes whenever the file does, and is known without reading it. None for a live capture.
    version: str | None
    # Both raise PhotoError. The digest is the same for a renamed copy.
    digest: Callable[[], str]
    read: Callable[[], Pixels]
    # False if the source knows that the time is wrong, or only stands in for an unknown one.
    is_dated: bool = True
    # True if its number shows that it was taken after the photos before it, whatever its time.
    is_next: bool = False
    # When its file was put in the folder or last changed.
    arrived: datetime | None = None
    # For a file: read it at half size, if the function says that this will do for its size.
    read_reduced: Callable[[Callable[[tuple[int, int]], bool]], "Photo"] | None = None


class Camera(ABC):
    @abstractmethod
    def poll(self) -> Iterable[Frame]:
        """Return the frames that have come since the last call, oldest first.

        Raises CameraError while the source is out of reach.
        """

    def is_due(self) -> bool:
        """Return whether it is time to poll."""
        return True
