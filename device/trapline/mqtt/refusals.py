"""Messages that a broker will not take, and when to offer them again."""

import time

from trapline.backoff import Backoff
from trapline.store.outbox import Stored

# Some brokers answer a message that they will not take by hanging up.
_MAX_DROPS = 3
_PROBE_EVERY_S = 20.0
_FIRST_RETRY_S, _LONGEST_RETRY_S = 20.0, 3600.0


class Refusals:
    """Retries refused messages ever less often, and the smallest sooner, to find a mended ACL."""

    def __init__(self) -> None:
        # Why messages still wait. It is unknown until each has been offered.
        self.cause: str | None = None
        # The first unanswered row of the last connection, and how many it is blamed for ending.
        self.suspect: int | None = None
        self._drops = 0
        self._probe: Stored | None = None
        self._probe_s = 0.0
        self._retry = Backoff(_FIRST_RETRY_S, _LONGEST_RETRY_S)

    def note_drop(self, row: Stored, is_to_blame: bool) -> None:
        self._drops = (self._drops if row.seq == self.suspect else 0) + is_to_blame
        self.suspect = row.seq

    def ends_connections(self, row: Stored) -> bool:
        return row.seq == self.suspect and self._drops >= _MAX_DROPS

    def note_refusal(self, row: Stored, cause: str, is_cheap_to_try: bool) -> None:
        if self.cause is None:
            self._retry.note_try()
        self.cause = f"refused a message to {row.topic} ({cause}); it stays in the outbox"
        self._clear_suspect(row)
        if is_cheap_to_try and (not self._probe or len(row.payload) <= len(self._probe.payload)):
            self._probe, self._probe_s = row, time.monotonic() + _PROBE_EVERY_S

    def note_taken(self, row: Stored) -> None:
        self._clear_suspect(row)
        if self._probe and row.seq == self._probe.seq:
            self._probe = None
            self._retry.reset()

    def clear(self) -> None:
        """Forget all refusals, once no message waits."""
        self.cause = self._probe = None
        self._retry.reset()

    def take_retry(self) -> bool:
        """Return whether it is time to offer them all again."""
        if is_due := self.cause is not None and self._retry.is_due():
            self._retry.note_try()
        return is_due

    def take_probe(self) -> Stored | None:
        """Return the one message to try, if it is time."""
        if time.monotonic() < self._probe_s:
            return None
        self._probe_s = time.monotonic() + _PROBE_EVERY_S
        return self._probe

    def _clear_suspect(self, row: Stored) -> None:
        if self.suspect is not None and row.seq >= self.suspect:
            self.suspect = None
