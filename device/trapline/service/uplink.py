"""Send the trap's messages and health to its broker, and answer commands."""

import logging
import queue
import time
from collections.abc import Callable
from contextlib import suppress

from sqlite_utils import Database

from trapline import clock
from trapline.config import TrapConfig
from trapline.errors import TraplineError
from trapline.ledger.alerts import Alerts
from trapline.messages.command import Command
from trapline.messages.conditions import MESSAGE_REFUSED
from trapline.messages.envelope import Message, payload_of, topic_of
from trapline.messages.kinds import Health
from trapline.mqtt.commands import Actions, run_command
from trapline.mqtt.home_assistant import discovery_of
from trapline.mqtt.link import Link
from trapline.mqtt.login import Login
from trapline.mqtt.publisher import GIVE_UP_S, Publisher
from trapline.store.outbox import Outbox
from trapline.store.species import roles

log = logging.getLogger(__name__)

HEALTH_EVERY_S = 60.0


class Uplink:
    def __init__(self, db: Database, outbox: Outbox, login: Login) -> None:
        self._db, self._outbox, self._alerts = db, outbox, Alerts(db, outbox)
        self.publisher = Publisher(outbox, login)
        self._health_due_s, self._told = 0.0, (0, 0)

    def exchange(self, actions: Actions, health: Callable[[], Health], wait_s: float) -> None:
        self.publisher.pump(wait_s)
        for message in self.publisher.commands():
            allowed = {**actions, "resend": self._resend}
            result = run_command(message, allowed, self._db, self._outbox.clock_trusted)
            log.info("command %s: %s", result.command_id, result.detail)
            self.send_unstored(result)
        self._check_refusals()
        news = self.publisher.connections, self._outbox.alerts_added
        if news != self._told or time.monotonic() >= self._health_due_s:
            self._told, self._health_due_s = news, time.monotonic() + HEALTH_EVERY_S
            self.send_unstored(health())

    def announce_species(self, config: TrapConfig) -> None:
        """Tell subscribers the species, which a new model or a person's name adds to."""
        if config.mqtt.home_assistant:
            self.publisher.discovery.message = discovery_of(config, roles(self._db))
        self._health_due_s = 0.0

    def drain(self) -> None:
        self.publisher.drain()
        told = self._outbox.alerts_added
        self._check_refusals()
        if self._outbox.alerts_added != told:
            self.publisher.drain()

    def send_unstored(self, message: Message) -> None:
        outbox = self._outbox
        payload = payload_of(
            message, outbox.trap_id, outbox.store_id, clock.now(), outbox.clock_trusted
        )
        self.publisher.send_unstored(message.topic, payload, message.retain)

    def _check_refusals(self) -> None:
        if self._outbox.is_empty():
            self.publisher.refusals.clear()
            self._alerts.set(MESSAGE_REFUSED, None)
        elif cause := self.publisher.refusals.cause:
            self._alerts.set(MESSAGE_REFUSED, f"the broker {cause}")

    def _resend(self, command: Command) -> tuple[str, int]:
        assert command.from_seq
        last = min(command.to_seq, self._outbox.last_seq())
        if last < command.from_seq:
            raise TraplineError(f"the last seq is {last}")
        found = self._outbox.mark_unsent(command.from_seq, last)
        self.publisher.rewind()
        lost = last - command.from_seq + 1 - found
        gone = f"; {lost} are no longer stored" if lost else ""
        return f"{found} messages follow{gone}", found


def publish_failure(config: TrapConfig, login: Login, health: Health) -> None:
    """Publish why the trap cannot start, when there is no store to send it from."""
    link = Link(login, "")
    if link.wait_until_up(GIVE_UP_S):
        payload = payload_of(health, config.trap_id, None, clock.now(), clock_trusted=True)
        for name, text in ((health.topic, payload), ("status", "offline")):
            link.publish(topic_of(config.trap_id, name), text, retain=True)
            with suppress(queue.Empty):
                link.answers.get(timeout=GIVE_UP_S)
    link.close()
