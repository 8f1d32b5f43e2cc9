"""Send Home Assistant's discovery: on each connection, on a change, and when it restarts."""

import logging

from trapline.mqtt.home_assistant import Discovery
from trapline.mqtt.link import Answer, Link

log = logging.getLogger(__name__)

# Some brokers hang up on a topic that they forbid, and the counts matter more.
_MAX_DROPS = 3


class Herald:
    def __init__(self) -> None:
        self.discovery: Discovery | None = None
        self._sent: Discovery | None = None
        # On this connection: the message that awaits an answer, and the subscription.
        self._mid: int | None = None
        self._subscription: int | None = None
        self._drops = 0

    def is_due(self, link: Link | None) -> bool:
        if not (link and link.is_up and self.discovery) or self._drops >= _MAX_DROPS:
            return False
        return self.discovery != self._sent or link.heard_birth.is_set()

    def speak(self, link: Link) -> int | None:
        """Returns the message's number, if one was due."""
        if not (self.discovery and self.is_due(link)):
            return None
        link.heard_birth.clear()
        topic, payload, _ = self._sent = self.discovery
        if not link.fits(topic, payload):
            log.warning("Home Assistant's discovery is too large for the broker")
            return None
        self._mid = link.publish(topic, payload, retain=True)
        return self._mid

    def answered(self, link: Link, answer: Answer) -> None:
        if answer.mid != self._mid or self._sent is None:
            return
        self._mid = None
        if answer.refusal:
            log.info("the broker keeps %s from Home Assistant (%s)", self._sent[0], answer.refusal)
        elif link.is_up and self._subscription is None:
            self._subscription = link.listen_for_birth(self._sent.birth_topic)

    def dropped(self, link: Link) -> bool:
        """Returns whether discovery may be the cause."""
        if blamed := self._mid is not None or self._subscription not in (None, *link.subscribed):
            self._drops += 1
            if self._drops == _MAX_DROPS:
                log.warning("the broker hangs up on Home Assistant's discovery; it is left out")
        elif self._sent:
            self._drops = 0
        self._sent = self._mid = self._subscription = None
        return blamed
