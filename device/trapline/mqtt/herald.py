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
        self._mid: int | None = None
        self._drops, self._listening = 0, False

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
        self._mid, self._drops = None, 0
        if answer.refusal:
            log.info("the broker keeps %s from Home Assistant (%s)", self._sent[0], answer.refusal)
        elif link.is_up and not self._listening:
            self._listening = True
            link.listen_for_birth(self._sent.birth_topic)

    def dropped(self) -> None:
        if self._mid is not None:
            self._drops += 1
            if self._drops == _MAX_DROPS:
                log.warning("the broker hangs up on Home Assistant's discovery; it is left out")
        self._sent, self._mid, self._listening = None, None, False
