"""Whether the system's clock can be believed."""

import ctypes
import sys
import time
from datetime import datetime, timedelta, timezone

from trapline import clock

# This code cannot be running before it was written.
_WRITTEN = datetime(2026, 1, 1, tzinfo=timezone.utc)
_JUMP_S = 120
# A clock that runs steadily for this long after a jump was set on purpose.
_SETTLE_S = 3600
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
        self._jumped_s: float | None = None

    def fault(self) -> str | None:
        now = clock.now()
        # Unlike the monotonic clock, this one runs on while the board is suspended.
        running_s = (
            time.clock_gettime(time.CLOCK_BOOTTIME) if sys.platform == "linux" else time.monotonic()
        )
        offset_s = now.timestamp() - running_s
        if now < _WRITTEN:
            return f"the clock reads {now:%Y-%m-%d}, so it was never set"
        if abs(offset_s - (self._offset_s or offset_s)) > _JUMP_S:
            self._jumped_s, self._not_before = running_s, now
        self._offset_s = offset_s
        if is_synchronised():
            self._jumped_s = None
        elif self._jumped_s is not None and running_s - self._jumped_s < _SETTLE_S:
            return "the clock jumped; if someone set it, this passes in an hour or on a restart"
        elif now < self._not_before - timedelta(seconds=_JUMP_S):
            shown = clock.rfc3339(self._not_before)
            return (
                f"the clock is behind {shown}, which it has shown; set it, or synchronise it once"
            )
        self._not_before = now
        return None
