"""Receive, commit, acknowledge; and outlast the broker's and the database's outages."""

import logging
import time
from threading import Event

from trapline.errors import ConfigError
from trapline.mqtt.login import Login, reconnection_backoff
from trapline_fleet.intake.batch import store_batch
from trapline_fleet.intake.resend import due_requests, hurry_requests
from trapline_fleet.intake.subscription import SESSION_S, BrokerError, RefusedError, Subscription
from trapline_fleet.storage.database import Database, Place, UnavailableError
from trapline_fleet.storage.listening import PULSE_S, has_listened, note_loss, note_pulse

log = logging.getLogger(__name__)

_WAIT_S = 0.2
_ASK_EVERY_S = 1.0
# A batch this large is a backlog, in which the missing messages may still be.
_BACKLOG = 1_000
# The broker has handed over all that it kept at the first pause. A large fleet never pauses, but
# after a minute its batches are this small.
_TRICKLE, _SETTLING_S = 10, 60


class Collector:
    def __init__(self, database: Database, login: Login, stopping: Event) -> None:
        self._database, self._login, self._stopping = database, login, stopping
        with database.reading() as connection:
            self._has_collected = has_listened(connection)
        self._trouble: str | None = None
        self._reconnection = reconnection_backoff()

    def run(self) -> None:
        while not self._stopping.is_set():
            self._reconnection.note_try()
            try:
                with self._database.place() as place:
                    self._connect(place)
            except BrokerError as error:
                trouble = f"the broker at {self._login} {error}"
                # A login that has never worked, and is in no file that could be put right, is a
                # slip, and someone is there to see it.
                may_pass = self._has_collected or self._login.config.password_file
                if isinstance(error, RefusedError) and not may_pass:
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
                self._take_batch(subscription, has_waited=True)
            self._warn_of_losses(subscription)
            self._has_collected = True
            # A request may have been lost with the last connection, or a trap's return with it.
            hurry_requests(self._database, time.time())
            log.info("collector %d is subscribed at %s", place.number + 1, self._login)
            try:
                self._collect(subscription, place)
            except BrokerError:
                with self._database.writing() as connection:
                    note_loss(connection, time.time())
                raise
        finally:
            subscription.close()

    def _warn_of_losses(self, subscription: Subscription) -> None:
        if self._has_collected and not subscription.is_resumed:
            log.warning("the broker kept no messages for this collector; traps will resend them")
        if subscription.session_s < SESSION_S:
            log.warning(
                "the broker keeps messages for an absent collector for only %d s; "
                "after that, traps must resend them",
                subscription.session_s,
            )

    def _collect(self, subscription: Subscription, place: Place) -> None:
        ask_due = pulse_due = 0.0
        has_waited, settled = True, time.monotonic() + _SETTLING_S
        while not self._stopping.is_set():
            size = self._take_batch(subscription, has_waited)
            has_waited = has_waited and size > (_TRICKLE if time.monotonic() > settled else 0)
            if time.monotonic() >= pulse_due:
                pulse_due = time.monotonic() + PULSE_S
                with self._database.writing() as connection:
                    note_pulse(connection, time.time())
            if time.monotonic() >= ask_due and size < _BACKLOG:
                ask_due = time.monotonic() + _ASK_EVERY_S
                place.confirm()
                for topic, payload in due_requests(self._database, time.time()):
                    subscription.publish(topic, payload)
            self._trouble = None

    def _take_batch(self, subscription: Subscription, has_waited: bool) -> int:
        if batch := subscription.receive(_WAIT_S):
            store_batch(self._database, batch, time.time(), has_waited)
            subscription.acknowledge()
        return len(batch)

    def _pause(self, trouble: str) -> None:
        if trouble != self._trouble:
            log.warning("%s", trouble)
        self._trouble = trouble
        self._stopping.wait(self._reconnection.seconds_left())
