"""Whether the system's clock can be believed."""

import ctypes
import sys
import time
from datetime import datetime, timedelta, timezone

from trapline import clock

# This code cannot be running before it was written.
_WRITTEN = datetime(2026, 1, 1, tzinfo=timezone.utc)
_JUMP_S = 120
_TIME_ERROR = 5


def is_synchronised() -> bool:
    """Whether the kernel says that NTP, or the like, keeps the time."""
    if sys.platform != "linux":
        return False
    # A zeroed `struct timex` asks, and sets nothing.
    return 0 <= ctypes.CDLL(None).adjtimex(ctypes.create_string_buffer(512)) < _TIME_ERROR


class ClockWatch:
    def __init__(self, not_before: datetime | None) -> None:
        """`not_before` is a time that this clock has shown already."""
        self._not_before = not_before or _WRITTEN
        self._offset_s: float | None = None

    def fault(self) -> str | None:
        now = clock.now()
        # Unlike the monotonic clock, this one runs on while the board is suspended.
        running_s = (
            time.clock_gettime(time.CLOCK_BOOTTIME) if sys.platform == "linux" else time.monotonic()
        )
        offset_s = now.timestamp() - running_s
        if now < _WRITTEN:
            return f"the clock reads {now:%Y-%m-%d}, so it was never set"
        if not is_synchronised():
            if now < self._not_before - timedelta(seconds=_JUMP_S):
                return f"the clock is behind {clock.rfc3339(self._not_before)}, which it has shown"
            if self._offset_s is not None and abs(offset_s - self._offset_s) > _JUMP_S:
                return f"the clock jumped by {(offset_s - self._offset_s) / 3600:+.1f} hours"
        self._offset_s, self._not_before = offset_s, now
        return None
