"""The page's process."""

import multiprocessing
import os
import signal
import socket
import sys
import threading
from functools import partial
from multiprocessing.connection import Connection
from typing import TYPE_CHECKING, Any, cast

from trapline.config import TrapConfig
from trapline.web.access import Access
from trapline.web.server import serving

if TYPE_CHECKING:
    from trapline.service.live_state import LiveState


class _RemoteState:
    """Stands in for the trap's `LiveState`, and calls its methods through a pipe."""

    def __init__(self, trap: Connection) -> None:
        self._trap, self._turn = trap, threading.Lock()

    def __getattr__(self, method: str) -> Any:
        return partial(self._call, method)

    def _call(self, method: str, *arguments: object) -> object:
        with self._turn:
            self._trap.send((method, arguments))
            answer = self._trap.recv()
        if isinstance(answer, Exception):
            raise answer
        return answer


def main(config: TrapConfig, access: Access, listener: socket.socket, trap: Connection) -> None:
    # Ctrl-C is for the trap, which then ends this.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if sys.platform != "win32":
        os.nice(10)
    from trapline.web.page.app import create_page

    parent = multiprocessing.parent_process()
    assert parent
    with serving(create_page(config, access, cast("LiveState", _RemoteState(trap))), listener):
        # It must not outlive a trap that is killed, or it would hold the port and show old news.
        parent.join()
