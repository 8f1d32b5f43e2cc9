"""A simulated time-lapse as a camera."""

from collections.abc import Iterable, Iterator

from trapline import clock
from trapline.cameras import Camera, Frame
from trapline.simulator.timelapse import Shot


class SimulatedCamera(Camera):
    def __init__(self, shots: Iterable[Shot]) -> None:
        self._shots = iter(shots)

    def poll(self) -> Iterator[Frame]:
        return map(frame_of, self._shots)


def frame_of(shot: Shot) -> Frame:
    name = ", ".join([f"simulated {clock.rfc3339(shot.time)}", *shot.events])
    return Frame(name, shot.time, version=name, digest=lambda: name, read=lambda: shot.pixels)
