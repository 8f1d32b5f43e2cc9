"""Receive, commit, acknowledge; and outlast the broker's and the database's outages."""

import logging
import time
from threading import Event

from trapline.errors import ConfigError
from trapline.mqtt.link import Login
from trapline_fleet.intake.batch import store_batch
from trapline_fleet.intake.resend import due_requests
from trapline_fleet.intake.subscription import BrokerError, RefusedError, Subscription
from trapline_fleet.storage.database import Database, Place, UnavailableError
from trapline_fleet.storage.tables import FACTS

log = logging.getLogger(__name__)

PULSE_S = 20.0
_WAIT_S = 0.2
_FIRST_PAUSE_S, _LONGEST_PAUSE_S = 0.25, 15.0
_ASK_EVERY_S = 1.0
# A batch this large is a backlog, in which the missing messages may still be.
_BACKLOG = 1_000


class Collector:
    def __init__(self, database: Database, login: Login, stopping: Event) -> None:
        self._database, self._login, self._stopping = database, login, stopping
        self._has_connected = False
        self._trouble: str | None = None
        self._pause_s = _FIRST_PAUSE_S

    def run(self) -> None:
        while not self._stopping.is_set():
            try:
                with self._database.place() as place:
                    self._connect(place)
            except BrokerError as error:
                trouble = f"the broker at {self._login} {error}"
                # At the start it is a slip, and someone is there to see it.
                if isinstance(error, RefusedError) and not self._has_connected:
                    raise ConfigError(trouble) from None
                self._pause(trouble)
            except UnavailableError as error:
                self._pause(f"{error}; messages wait at the broker")

    def _connect(self, place: Place) -> None:
        # Tied to the database, so that a trial run on another takes no messages from this one.
        name = f"trapline{self._database.fleet_id}"
        is_shared = self._database.is_server and self._login.is_v5
        group = name if is_shared else None
        subscription = Subscription(self._login, f"{name}{place.number}", group)
        try:
            subscription.open()
            while not (subscription.is_subscribed or self._stopping.is_set()):
                self._take_batch(subscription)
            self._has_connected = True
            log.info("collector %d is subscribed at %s", place.number + 1, self._login)
            self._collect(subscription, place)
        finally:
            subscription.close()

    def _collect(self, subscription: Subscription, place: Place) -> None:
        ask_due = pulse_due = 0.0
        while not self._stopping.is_set():
            size = self._take_batch(subscription)
            if time.monotonic() >= pulse_due:
                pulse_due = time.monotonic() + PULSE_S
                with self._database.writing() as connection:
                    FACTS.put(connection, [("pulse", str(time.time()))])
            if time.monotonic() >= ask_due and size < _BACKLOG:
                ask_due = time.monotonic() + _ASK_EVERY_S
                place.confirm()
                for topic, payload in due_requests(self._database, time.time()):
                    subscription.publish(topic, payload)
            self._trouble, self._pause_s = None, _FIRST_PAUSE_S

    def _take_batch(self, subscription: Subscription) -> int:
        if batch := subscription.receive(_WAIT_S):
            store_batch(self._database, batch, time.time())
            subscription.acknowledge()
        return len(batch)

    def _pause(self, trouble: str) -> None:
        if trouble != self._trouble:
            log.warning("%s", trouble)
        self._stopping.wait(self._pause_s)
        self._trouble, self._pause_s = trouble, min(2 * self._pause_s, _LONGEST_PAUSE_S)
