"""A relay between MQTT clients and their broker, which can go silent and counts messages."""

import socket
import threading
import time
from contextlib import suppress
from dataclasses import dataclass

_PUBLISH, _PUBACK = 3, 4


@dataclass
class Connection:
    is_dead: bool = False
    # The client's first bytes, which name its user.
    greeting: bytes = b""
    # The client's messages that the broker has not acknowledged.
    published: int = 0
    acknowledged: int = 0
    most_in_flight: int = 0


class Cable:
    """While it is cut it swallows everything and tells neither end. A connection that met a cut
    stays dead, as it does behind a router that has forgotten it.
    """

    def __init__(self, broker_port, delay_s=0):
        self.connections, self._is_cut = [], False
        self._broker_port, self._delay_s = broker_port, delay_s
        self._server = socket.create_server(("127.0.0.1", 0))
        self.port = self._server.getsockname()[1]
        self.url = f"mqtt://127.0.0.1:{self.port}"
        self._sockets = []
        threading.Thread(target=self._accept, daemon=True).start()

    def cut(self):
        self._is_cut = True
        for connection in self.connections:
            connection.is_dead = True

    def mend(self):
        self._is_cut = False

    def close(self):
        for end in (self._server, *self._sockets):
            with suppress(OSError), end:
                end.shutdown(socket.SHUT_RDWR)

    def _accept(self):
        with suppress(OSError):
            while True:
                self._sockets.append(client := self._server.accept()[0])
                try:
                    broker = socket.create_connection(("127.0.0.1", self._broker_port))
                except OSError:
                    client.close()
                    continue
                self._sockets.append(broker)
                self.connections.append(connection := Connection(self._is_cut))
                for ends in ((client, broker, True), (broker, client, False)):
                    arguments = (connection, *ends)
                    threading.Thread(target=self._carry, args=arguments, daemon=True).start()

    def _carry(self, connection, source, target, is_from_client):
        unread = bytearray()
        with suppress(OSError):
            while data := source.recv(65536):
                unread += data
                connection.greeting = connection.greeting or data
                if not is_from_client:
                    time.sleep(self._delay_s)
                kinds = list(_take_packets(unread))
                if is_from_client:
                    connection.published += kinds.count(_PUBLISH)
                    in_flight = connection.published - connection.acknowledged
                    connection.most_in_flight = max(connection.most_in_flight, in_flight)
                else:
                    connection.acknowledged += kinds.count(_PUBACK)
                if not connection.is_dead:
                    target.sendall(data)
        if not connection.is_dead:
            with suppress(OSError):
                target.shutdown(socket.SHUT_RDWR)


def _take_packets(stream):
    """Remove the whole packets from the front of a stream, and yield their types."""
    while last := next((at for at, byte in enumerate(stream[1:5], 1) if byte < 128), None):
        length = sum((byte & 127) << 7 * at for at, byte in enumerate(stream[1 : last + 1]))
        if len(stream) < last + 1 + length:
            return
        yield stream[0] >> 4
        del stream[: last + 1 + length]
