"""Whether the system's clock can be believed."""

import ctypes
import sys
import time
from datetime import datetime, timedelta, timezone
from pathlib import Path

from trapline import clock
from trapline.service.boots import Boots

# This code cannot be running before it was written.
_WRITTEN = datetime(2026, 1, 1, tzinfo=timezone.utc)
_JUMP_S = 120
# A clock that runs steadily for this long after a jump was set on purpose.
_SETTLE_S = 3600
_TIME_ERROR = 5
# A clock that is put right by this much had its photos on the wrong day.
_WRONG_DAY_S = 86_400
# Without NTP, only a person moves the clock by this much.
_SET_BY_HAND_S = 2
# For this long after a board starts, the network's time may still be on its way.
_NETWORK_WAIT_S = 60
_LOST_TIME = (
    "the board has been off, and neither a clock battery nor the network has told it for how long; "
    "set its clock while the trap runs"
)


def is_synchronised() -> bool:
    """Return whether the kernel says that NTP, or the like, keeps the time."""
    if sys.platform != "linux":
        return False
    # A zeroed `struct timex` asks, and sets nothing.
    return 0 <= ctypes.CDLL(None).adjtimex(ctypes.create_string_buffer(512)) < _TIME_ERROR


def _seconds_since_boot() -> float:
    # Unlike the monotonic clock, this one runs on while the board is suspended.
    return time.clock_gettime(time.CLOCK_BOOTTIME) if sys.platform == "linux" else time.monotonic()


class ClockWatch:
    def __init__(self, not_before: datetime | None, state: Path) -> None:
        """Start watching the clock. `not_before` is a time that it has shown already."""
        self._not_before = not_before or _WRITTEN
        self._offset_s: float | None = None
        self._jumped_s: float | None = None
        self._steady_since: datetime | None = None
        self._wrong_span: tuple[datetime, datetime] | None = None
        self._boots = Boots(state)
        self._has_lost_time = self._boots.has_lost_time()
        # Waiting spares an ordinary restart an alert and an undated photo.
        while (
            self._has_lost_time
            and not is_synchronised()
            and _seconds_since_boot() < _NETWORK_WAIT_S
        ):
            time.sleep(1)

    def take_wrong_span(self) -> tuple[datetime, datetime] | None:
        """Return, once, the readings between which a clock that has now been set was wrong."""
        span, self._wrong_span = self._wrong_span, None
        return span

    def fault(self) -> str | None:
        now, running_s = clock.now(), _seconds_since_boot()
        offset_s = now.timestamp() - running_s
        if now < _WRITTEN:
            return f"the clock reads {now:%Y-%m-%d}, so it was never set"
        self._steady_since = self._steady_since or now
        if abs(jump_s := offset_s - (self._offset_s or offset_s)) > _JUMP_S:
            # A clock that jumps back by itself has failed, and was right before.
            if jump_s > _WRONG_DAY_S or (jump_s < -_WRONG_DAY_S and is_synchronised()):
                self._wrong_span = self._steady_since, now - timedelta(seconds=jump_s)
            self._jumped_s, self._not_before, self._steady_since = running_s, now, now
        self._offset_s = offset_s
        is_kept = is_synchronised()
        if is_kept or abs(jump_s) > _SET_BY_HAND_S:
            self._has_lost_time = False
        if self._has_lost_time:
            return _LOST_TIME
        self._boots.believe_clock()
        if is_kept:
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
