"""Notice that a board has started again without knowing how long it was off.

With no clock battery, a board goes on from the time that it last saved. That time looks right, and
is behind by the length of the power cut.
"""

from contextlib import suppress
from pathlib import Path

from trapline import clock
from trapline.files import write_whole

# A Raspberry Pi and a Jetson have this. A PC or a virtual machine, which keeps its time, does not.
_BOARD = Path("/proc/device-tree/model")
_BOOT_ID = Path("/proc/sys/kernel/random/boot_id")
_HARDWARE_CLOCKS = Path("/sys/class/rtc")
_AGREES_S = 120


class Boots:
    """Keeps, in the state folder, the ID of the last boot in which the clock was believed."""

    def __init__(self, state: Path) -> None:
        self._file = state / "clock-boot"
        self._boot_id = _read(_BOOT_ID) if _BOARD.exists() else None
        self._believed_id = _read(self._file)

    def has_lost_time(self) -> bool:
        """Return whether the board has been off since then, with nothing to keep its time."""
        if None in (self._boot_id, self._believed_id) or self._boot_id == self._believed_id:
            return False
        readings = (_read(path) for path in _HARDWARE_CLOCKS.glob("*/since_epoch"))
        return all(abs(int(one) - clock.now().timestamp()) > _AGREES_S for one in readings if one)

    def believe_clock(self) -> None:
        if self._boot_id and self._boot_id != self._believed_id:
            self._believed_id = self._boot_id
            # A full disk has its own alert.
            with suppress(OSError):
                write_whole(self._file, self._boot_id.encode())


def _read(path: Path) -> str | None:
    try:
        return path.read_text(errors="replace").strip()
    except OSError:
        return None
