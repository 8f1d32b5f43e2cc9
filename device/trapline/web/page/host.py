"""The trap's side of its page: hold the port, start the page's process, and answer it.

In a thread of the trap, every visitor would compete with the counting for the interpreter.
"""

import logging
import multiprocessing
import select
import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import TYPE_CHECKING

from trapline.config import TrapConfig
from trapline.config.address import Address
from trapline.errors import ConfigError
from trapline.files import write_whole
from trapline.web.access import Access, announce
from trapline.web.page import process
from trapline.web.server import listen, listen_later

if TYPE_CHECKING:
    from trapline.service.live_state import LiveState

log = logging.getLogger(__name__)

DEFAULT_ADDRESS = Address("127.0.0.1", 8750)
_TOKEN_FILE, _ADDRESS_FILE = "web-token", "web-address"


def access_of(config: TrapConfig, port: int | None = None) -> Access:
    address = config.web.listen or DEFAULT_ADDRESS
    if not isinstance(address, Address):
        raise ConfigError("the page is off; set web.listen in the config")
    address = address._replace(port=port or address.port)
    return Access(address, config.state / _TOKEN_FILE, config.web.hosts)


def last_access(config: TrapConfig) -> Access:
    """Return the access to the page where the trap last served it, or else where it would."""
    with suppress(OSError, ValueError):
        address, *hosts = (config.state / _ADDRESS_FILE).read_text().split()
        return Access(Address.parse(address), config.state / _TOKEN_FILE, tuple(hosts))
    return access_of(config)


@contextmanager
def host_page(config: TrapConfig, live_state: "LiveState") -> Iterator[None]:
    """Serve the page during the block. No fault of the page stops the counting."""
    if config.web.listen == "off":
        with suppress(OSError):
            (config.state / _ADDRESS_FILE).unlink()
        yield
        return
    host = _Host(config, live_state)
    try:
        yield
    finally:
        host.stop()


class _Host:
    def __init__(self, config: TrapConfig, live_state: "LiveState") -> None:
        self._config, self._live_state = config, live_state
        self._stopping, self._starting = threading.Event(), threading.Lock()
        self._child: BaseProcess | None = None
        self._listener: socket.socket | None = None
        try:
            self._adopt(listen(access_of(config).address, or_any_port=not config.web.listen))
        except ConfigError as error:
            log.error("%s; the trap counts, and tries again", error)
        threading.Thread(target=self._run, daemon=True).start()

    def stop(self) -> None:
        with self._starting:
            self._stopping.set()
        if self._child:
            self._child.kill()
            self._child.join()
        if self._listener:
            self._listener.close()

    def _adopt(self, listener: socket.socket) -> None:
        self._listener = listener
        try:
            access = access_of(self._config, listener.getsockname()[1])
            # For `trapline page`, which cannot know this run's options, or the port that it got.
            where = " ".join(map(str, (access.address, *access.hosts)))
            with suppress(OSError):
                write_whole(self._config.state / _ADDRESS_FILE, f"{where}\n".encode())
            announce(access, sys.stderr)
        except (ConfigError, OSError) as error:
            log.error("the page's link cannot be shown: %s", error)

    def _run(self) -> None:
        listener = self._listener or listen_later(access_of(self._config).address, self._stopping)
        if listener is None:
            return
        if listener is not self._listener:
            self._adopt(listener)
        # A page that nobody has asked for costs nothing until its first visitor.
        is_wanted = self._config.web.listen is not None
        while not self._stopping.is_set():
            with suppress(Exception):
                if is_wanted or select.select([listener], [], [], 0.5)[0]:
                    is_wanted = False
                    self._serve(listener)

    def _serve(self, listener: socket.socket) -> None:
        # A fork would copy the trap's threads' locks, and its connection to the store.
        context = multiprocessing.get_context("spawn")
        ours, theirs = context.Pipe()
        access = access_of(self._config, listener.getsockname()[1])
        try:
            with self._starting, theirs:
                if self._stopping.is_set():
                    return
                arguments = (self._config, access, listener, theirs)
                child = context.Process(target=process.main, args=arguments, daemon=True)
                child.start()
                self._child = child
            self._answer(ours)
        finally:
            ours.close()
            # One that is cut off from the trap would go on taking visitors.
            if self._child:
                self._child.kill()
            if not self._stopping.wait(1):
                log.error("the page's process has ended; the next visitor starts another")

    def _answer(self, page: Connection) -> None:
        while True:
            method, arguments = page.recv()
            try:
                answer = getattr(self._live_state, method)(*arguments)
            except Exception as error:
                log.exception("the page's request for the %s failed", method)
                answer = RuntimeError(str(error))
            page.send(answer)
