"""Let the trap's loop rest while nothing happens, since on a solar trap time is battery."""

import time
from collections.abc import Callable

from trapline.memory import give_memory_back

# The loop's pause between two rounds, and the longest rest of a trap that has nothing to do.
NAP_S, _REST_S = 0.1, 1.0
# One event is often followed by another, such as an answer or a second tap on the page.
_ALERT_S = 5.0


class Pace:
    def __init__(self) -> None:
        self._changes, self._alert_until_s = -1, 0.0

    def rest(self, changes: int, is_called: Callable[[], bool]) -> None:
        """Wait a second, or until called, once the store's count of `changes` stands still."""
        now_s = time.monotonic()
        if changes != self._changes:
            self._changes, self._alert_until_s = changes, now_s + _ALERT_S
        if now_s < self._alert_until_s:
            return
        if self._alert_until_s:
            self._alert_until_s = 0.0
            give_memory_back()
        while time.monotonic() < now_s + _REST_S - NAP_S and not is_called():
            time.sleep(NAP_S)
