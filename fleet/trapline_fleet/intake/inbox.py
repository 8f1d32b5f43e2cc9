"""Take messages from a paho client's socket, and acknowledge them, many at a time.

paho spends four system calls and several objects on each message, which costs more than storing
it. So PUBLISH packets are picked out here, and paho gets the rest: it still connects, subscribes,
publishes and keeps the connection alive. This is the one place that uses its private methods.
"""

from typing import NamedTuple

from paho.mqtt.client import Client
from paho.mqtt.enums import MessageType, MQTTErrorCode

_READ_BYTES = 256 * 1024
_QOS, _RETAIN = 0b110, 0b1
# The start of one: its type, and the length of the ID that follows.
_PUBACK = bytes([MessageType.PUBACK, 2])
_PUBLISH = int(MessageType.PUBLISH)


class Delivery(NamedTuple):
    topic: str
    payload: bytes
    # From the broker's memory, and so no sign of life.
    is_retained: bool = False


class Inbox:
    """For subscriptions at QoS 1 or 0, without topic aliases."""

    def __init__(self, client: Client, is_v5: bool) -> None:
        self.deliveries: list[Delivery] = []
        self.size_bytes = 0
        self._client = client
        self._is_v5 = is_v5
        self._unread, self._for_paho, self._acknowledgements = bytearray(), bytearray(), bytearray()
        self._read_socket = client._sock_recv
        client._sock_recv = self._read_for_paho  # type: ignore[assignment, method-assign]

    def poll(self, wait_s: float) -> MQTTErrorCode:
        """As `Client.loop`."""
        outcome = self._client.loop(wait_s)
        while self._for_paho and not outcome:
            outcome = self._client.loop_read()
        return outcome

    def acknowledge(self) -> MQTTErrorCode:
        """Everything in it, which leaves it empty."""
        packets, self._acknowledgements = bytes(self._acknowledgements), bytearray()
        self.deliveries, self.size_bytes = [], 0
        if not packets:
            return MQTTErrorCode.MQTT_ERR_SUCCESS
        return self._client._packet_queue(MessageType.PUBACK, packets, 0, 1)

    def _read_for_paho(self, size: int) -> bytes:
        if not self._for_paho:
            if not (data := self._read_socket(_READ_BYTES)):
                return b""
            self._unread += data
            self._split()
        if not self._for_paho:
            raise BlockingIOError
        part = bytes(self._for_paho[:size])
        del self._for_paho[:size]
        return part

    def _split(self) -> None:
        """Take the whole packets, and leave one that has come only in part."""
        data, start = self._unread, 0
        while (found := _number_at(data, start + 1)) and (end := found[0] + found[1]) <= len(data):
            if data[start] & 0xF0 == _PUBLISH:
                self._take(data[start], bytes(data[found[1] : end]))
            else:
                self._for_paho += data[start:end]
            start = end
        del data[:start]

    def _take(self, flags: int, body: bytes) -> None:
        at = 2 + int.from_bytes(body[:2], "big")
        topic = body[2:at].decode(errors="replace")
        if flags & _QOS:
            self._acknowledgements += _PUBACK + body[at : at + 2]
            at += 2
        if self._is_v5:
            # Its properties, which Trapline has no use for.
            at = sum(_number_at(body, at) or [len(body)])
        self.deliveries.append(Delivery(topic, body[at:], bool(flags & _RETAIN)))
        self.size_bytes += len(body)


def _number_at(data: bytes | bytearray, at: int) -> tuple[int, int] | None:
    """A variable byte integer, and the place after it. None if it is cut short."""
    number = shift = 0
    while at < len(data):
        number |= (data[at] & 0x7F) << shift
        at, shift = at + 1, shift + 7
        if data[at - 1] < 0x80:
            return number, at
    return None
