"""Send what waits in the queue, to each URL separately, until it has arrived."""

import logging
import time
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from threading import Thread
from typing import NamedTuple

from trapline.backoff import Backoff
from trapline.notifications.summaries import LOOK_AHEAD, is_old_news, next_message
from trapline.notifications.targets import Target
from trapline.store.deliveries import Notification, Outcome, picture_of, record_outcome, waiting_for
from trapline.store.past_alerts import Sql

log = logging.getLogger(__name__)

FIRST_PAUSE_S, LONGEST_PAUSE_S = 2.0, 300.0
# A message that is on its way gets this long when the program is stopped, and when it ends itself.
_STOP_S, _DRAIN_S = 2.0, 10.0
Transaction = Callable[[], AbstractContextManager[Sql]]


class Attempt(NamedTuple):
    target: str
    alert_ids: list[int]
    outcome: Outcome


@dataclass
class _Lane:
    """The sending to one URL, one message at a time."""

    target: Target
    backoff: Backoff = field(default_factory=lambda: Backoff(FIRST_PAUSE_S, LONGEST_PAUSE_S))
    sending: "Future[Attempt] | None" = None
    # Of the last try.
    first_id: int = 0
    cause: str | None = None


class Courier:
    """Only its caller's thread uses the database. Each try has a thread of its own.

    That thread calls `on_attempt` as soon as the outcome is known, however busy the caller is.
    """

    def __init__(
        self,
        targets: list[Target],
        reading: Transaction,
        writing: Transaction,
        on_attempt: Callable[[Attempt], None] = lambda _: None,
    ) -> None:
        self._lanes = [_Lane(target) for target in targets]
        self._reading, self._writing, self._on_attempt = reading, writing, on_attempt
        self._progress_s = 0.0

    def pump(self, is_catching_up: bool = False) -> None:
        """Record the tries that have ended, and start those that are due. Never wait for one."""
        for lane in self._lanes:
            self._record(lane)
            if lane.sending is None:
                self._start(lane, is_catching_up)

    def wait(self, seconds: float) -> bool:
        """Wait for a try to end, and return False at once if none is under way."""
        under_way = self._under_way()
        wait(under_way, seconds, FIRST_COMPLETED)
        return bool(under_way)

    def drain(self, is_stopping: Callable[[], bool] = lambda: False) -> None:
        """Send until each URL has taken everything, has failed or has long been silent."""
        self._progress_s = time.monotonic()
        self.pump()
        while time.monotonic() < self._progress_s + _DRAIN_S and not is_stopping():
            if not self.wait(0.1):
                return
            self.pump()

    def close(self) -> None:
        wait(self._under_way(), _STOP_S)
        for lane in self._lanes:
            self._record(lane)

    def _under_way(self) -> list["Future[Attempt]"]:
        return [lane.sending for lane in self._lanes if lane.sending]

    def _record(self, lane: _Lane) -> None:
        if not (lane.sending and lane.sending.done()):
            return
        attempt = lane.sending.result()
        with self._writing() as sql:
            record_outcome(sql, *attempt)
        name, cause = lane.target.name, attempt.outcome.cause
        if cause is None:
            self._progress_s = time.monotonic()
            log.info("a notification was sent to %s", name)
        elif cause != lane.cause:
            log.warning("%s: %s; its notifications wait, and are tried again", name, cause)
        lane.sending, lane.cause = None, cause
        lane.backoff.note_try()

    def _start(self, lane: _Lane, is_catching_up: bool) -> None:
        with self._reading() as sql:
            waiting = waiting_for(sql, lane.target.digest, LOOK_AHEAD)
            # Old news waits for the rest of its backlog, to be summed up together.
            if not waiting or (is_catching_up and is_old_news(waiting[0])):
                return
            if waiting[0].id != lane.first_id:
                lane.backoff.reset()
            if not lane.backoff.is_due():
                return
            alert_ids, message = next_message(waiting, lane.target.max_body_bytes)
            if len(alert_ids) == 1:
                message = message._replace(jpeg=picture_of(sql, alert_ids[0]))
        lane.first_id, lane.sending = alert_ids[0], Future()
        work = lane.target, message, alert_ids, waiting[0].reached, lane.sending
        # A daemon, so that a server which hangs cannot keep the program from ending.
        Thread(target=self._send, args=work, daemon=True).start()

    def _send(
        self,
        target: Target,
        message: Notification,
        alert_ids: list[int],
        reached: str,
        sending: "Future[Attempt]",
    ) -> None:
        attempt = Attempt(target.digest, alert_ids, target.send(message, reached))
        try:
            self._on_attempt(attempt)
        finally:
            sending.set_result(attempt)
