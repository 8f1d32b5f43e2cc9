"""Tell systemd that the trap is alive. Without systemd this does nothing."""

import os
import socket
import time
from contextlib import suppress


class Notifier:
    def __init__(self) -> None:
        self._address = os.environ.get("NOTIFY_SOCKET", "")
        self._fed_s = 0.0

    def send(self, state: str) -> None:
        if self._address:
            # A leading "@" stands for the abstract namespace.
            address = "\0" + self._address[1:] if self._address[0] == "@" else self._address
            with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as link:
                link.sendto(state.encode(), socket.MSG_DONTWAIT, address)

    def feed_watchdog(self) -> None:
        if time.monotonic() - self._fed_s >= 0.5:
            self._fed_s = time.monotonic()
            self.send("WATCHDOG=1")
