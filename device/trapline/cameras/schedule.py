"""When a live camera takes its next photo."""

import time
from datetime import datetime, timedelta, timezone, tzinfo

from trapline import clock
from trapline.config import Hours

_RETRY_S = 30.0
_MINUTE = timedelta(minutes=1)


class Schedule:
    """Times captures on the monotonic clock, so that no change of the date disturbs them."""

    def __init__(self, interval_s: float, hours: Hours | None, zone: tzinfo) -> None:
        self._interval_s, self._hours, self._zone = interval_s, hours, zone
        self._next_s = time.monotonic()
        self._asked = False
        # A wrong clock cannot tell the hours, and must not keep the camera off all day.
        self.clock_trusted = True

    def is_due(self) -> bool:
        return self._asked or (time.monotonic() >= self._next_s and self._is_open(clock.now()))

    def make_due(self) -> None:
        self._asked = True

    def advance(self, captured: bool) -> None:
        now_s, self._asked = time.monotonic(), False
        if not captured:
            self._next_s = now_s + min(_RETRY_S, self._interval_s)
        elif now_s >= self._next_s:
            # Keep the beat, but make up for no capture that was missed.
            on_beat = self._next_s + self._interval_s
            self._next_s = on_beat if on_beat > now_s else now_s + self._interval_s

    def next_capture(self) -> datetime:
        when = clock.now() + timedelta(seconds=max(0, self._next_s - time.monotonic()))
        # Stepping in UTC passes through a skipped or repeated hour as the clock will.
        while not self._is_open(when):
            when = when.astimezone(timezone.utc).replace(second=0, microsecond=0) + _MINUTE
        return when

    def seconds_left(self) -> float:
        return 0 if self._asked else (self.next_capture() - clock.now()).total_seconds()

    def _is_open(self, when: datetime) -> bool:
        if self._hours is None or not self.clock_trusted:
            return True
        return self._hours.contain(when.astimezone(self._zone))
