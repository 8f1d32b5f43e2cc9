"""Serve an application with waitress."""

import logging
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any

from trapline.config.address import Address
from trapline.errors import ConfigError

if TYPE_CHECKING:
    from flask import Flask

log = logging.getLogger(__name__)

_THREADS = 8
_RETRY_S = 5.0


def listen(address: Address, or_any_port: bool = False) -> socket.socket:
    """Open a listening socket. With `or_any_port`, take a free port if this one fails."""
    family = socket.AF_INET6 if ":" in address.host else socket.AF_INET
    try:
        return socket.create_server(
            tuple(address), family=family, dualstack_ipv6=address.host == "::"
        )
    except (OSError, ValueError) as error:
        if or_any_port:
            return listen(address._replace(port=0))
        raise ConfigError(f"the page cannot listen on {address}: {error}") from None


def listen_later(address: Address, stopping: threading.Event) -> socket.socket | None:
    """Wait until the port comes free or the network is up. Return None if told to stop first."""
    while not stopping.wait(_RETRY_S):
        with suppress(ConfigError):
            return listen(address)
    return None


@contextmanager
def serving(app: "Flask", listener: socket.socket) -> Iterator[None]:
    """Answer in threads until the block ends, and then close the listener."""
    from waitress.server import create_server

    from trapline.web.large_bodies import channel_for

    # It warns whenever a browser asks for more pictures at once than there are threads.
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    channels: dict[int, Any] = {}
    server: Any = create_server(
        app,
        channels,
        sockets=[listener],
        threads=_THREADS,
        ident="trapline",
        max_request_body_size=app.config["MAX_CONTENT_LENGTH"],
    )
    server.channel_class = channel_for(app)

    def run() -> None:
        # Or the port would stay open with nobody to answer.
        while channels:
            try:
                server.run()
            except Exception:
                log.exception("the page's server failed, and starts again")
                time.sleep(1)

    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    try:
        yield
    finally:
        # The server's loop ends once it has no sockets, and only then may they be closed.
        ended: list[Any] = []
        while thread.is_alive():
            ended += channels.values()
            channels.clear()
            server.pull_trigger()
            thread.join(0.1)
        for channel in ended:
            channel.close()
