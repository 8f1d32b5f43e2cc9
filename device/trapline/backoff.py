"""When to try again something that keeps failing."""

import time


class Backoff:
    """A pause that doubles after each try, up to a limit. It never gives up."""

    def __init__(self, first_s: float, longest_s: float) -> None:
        self._first_s, self._longest_s = first_s, longest_s
        self.reset()

    def reset(self) -> None:
        """Make the next try due at once, and the pause after it the shortest."""
        self._pause_s, self._due_s = self._first_s, 0.0

    def note_try(self) -> None:
        now_s = time.monotonic()
        # A try so long after the last belongs to a new trouble.
        if now_s > self._due_s + self._longest_s:
            self._pause_s = self._first_s
        self._due_s = now_s + self._pause_s
        self._pause_s = min(2 * self._pause_s, self._longest_s)

    def seconds_left(self) -> float:
        return max(0.0, self._due_s - time.monotonic())

    def is_due(self) -> bool:
        return self.seconds_left() == 0
