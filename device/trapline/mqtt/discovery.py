"""Send Home Assistant's discovery: on each connection, on a change, and when it restarts."""

import logging

from trapline.backoff import Backoff
from trapline.mqtt.home_assistant import Discovery
from trapline.mqtt.link import Answer, Link

log = logging.getLogger(__name__)

# Some brokers hang up on a topic that they forbid, and the counts matter more.
_MAX_DROPS = 3
_FIRST_RETRY_S, _LONGEST_RETRY_S = 60.0, 6 * 3600.0


class DiscoverySender:
    def __init__(self) -> None:
        self.message: Discovery | None = None
        # On this connection: what was sent, and the message or subscription that awaits an answer.
        self._sent: Discovery | None = None
        self._ticket: int | None = None
        self._is_listening = False
        self._drops = 0
        self._retry = Backoff(_FIRST_RETRY_S, _LONGEST_RETRY_S)

    def is_due(self, link: Link | None) -> bool:
        if not (link and link.is_up and self.message and self._retry.is_due()):
            return False
        return self.message != self._sent or link.heard_birth.is_set()

    def send(self, link: Link) -> int | None:
        """Send the discovery if it is due, and return its ticket."""
        if not (self.message and self.is_due(link)):
            return None
        link.heard_birth.clear()
        topic, payload, _ = self._sent = self.message
        if not link.fits(topic, payload):
            log.warning("Home Assistant's discovery is too large for the broker")
            return None
        self._ticket = link.publish(topic, payload, retain=True)
        return self._ticket

    def answered(self, link: Link, answer: Answer) -> None:
        if answer.ticket != self._ticket or self._sent is None:
            return
        self._ticket = None
        if answer.refusal:
            log.info("the broker keeps %s from Home Assistant (%s)", self._sent[0], answer.refusal)
            self._sent, self._is_listening = None, False
            self._retry.note_try()
        elif not self._is_listening:
            self._ticket, self._is_listening = link.listen_for_birth(self._sent.birth_topic), True
        else:
            self._drops = 0
            self._retry.reset()

    def dropped(self) -> bool:
        """Forget the connection, and return whether discovery may have ended it."""
        if is_blamed := self._ticket is not None:
            self._drops += 1
            if self._drops >= _MAX_DROPS:
                log.warning("the broker hangs up on Home Assistant's discovery; it is left out")
                self._retry.note_try()
        elif self._drops < _MAX_DROPS:
            self._retry.reset()
        self._sent, self._ticket, self._is_listening = None, None, False
        return is_blamed
