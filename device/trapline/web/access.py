"""Who may open a page, and the link that lets them."""

import hashlib
import os
import re
import secrets
import socket
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

import ifaddr
import segno

from trapline.config.address import Address, ip_of, is_loopback
from trapline.files import make_folder, write_whole

# A Raspberry Pi and a Jetson have this.
_SERIAL_NUMBER = Path("/proc/device-tree/serial-number")


@dataclass(frozen=True)
class Access:
    address: Address
    token_file: Path
    # Further names that the page goes by, such as a proxy's.
    hosts: tuple[str, ...] = ()

    @property
    def needs_token(self) -> bool:
        """Return whether others can reach the page, as a proxy lets them even on loopback."""
        return bool(self.hosts) or not is_loopback(self.address.host)

    def token(self) -> str:
        """Read the token, or make one. It is never cached, so that a new one works at once."""
        try:
            token = self.token_file.read_text(errors="replace").strip()
        except FileNotFoundError:
            token = ""
        is_sound = re.fullmatch(r"[\w-]{20,}", token, re.ASCII) and self._is_this_boards()
        return token if is_sound else self.renew_token()

    def renew_token(self) -> str:
        token = secrets.token_urlsafe(18)
        make_folder(self.token_file.parent)
        write_whole(self.token_file, f"{token}\n".encode(), mode=0o600)
        self._note_board()
        return token

    @property
    def _board_file(self) -> Path:
        return self.token_file.with_name(f"{self.token_file.name}.board")

    def _is_this_boards(self) -> bool:
        """Return whether the token was made on this board, and did not come with a cloned card."""
        if not self._board_file.exists():
            self._note_board()
            return True
        return _board_id() in (None, self._board_file.read_bytes())

    def _note_board(self) -> None:
        # A full disk must not close the page.
        with suppress(OSError):
            if board_id := _board_id():
                write_whole(self._board_file, board_id)

    def knows_host(self, host: str) -> bool:
        """Return whether a host name is this page's, since another site can point its own here."""
        if not self.needs_token:
            return is_loopback(host)
        own = socket.gethostname().lower()
        names = (own, f"{own.partition('.')[0]}.local", "localhost", self.address.host, *self.hosts)
        return ip_of(host) is not None or host.rstrip(".") in map(str.lower, names)

    def links(self) -> list[str]:
        """List the links to the page, with the one most likely to work from a phone first."""
        ip = ip_of(self.address.host)
        hosts = _own_addresses() if ip and ip.is_unspecified else [self.address.host]
        query = f"?token={self.token()}" if self.needs_token else ""
        return [f"http://{Address(host, self.address.port)}/{query}" for host in hosts]


def print_link(access: Access, out: TextIO) -> None:
    """Print the page's links, with a QR code if a phone could use one."""
    first, *others = access.links()
    print(f"The page: {first}", *(f"      or: {link}" for link in others), sep="\n", file=out)
    if not is_loopback(access.address.host):
        # The compact form needs block characters, and takes the terminal to be dark.
        is_unicode = (out.encoding or "").lower().startswith("utf")
        segno.make_qr(first).terminal(out, compact=is_unicode)
    out.flush()


def announce(access: Access, out: TextIO) -> None:
    """Say where the page is, but keep the token out of systemd's journal."""
    if access.needs_token and "JOURNAL_STREAM" in os.environ and not out.isatty():
        access.token()
        print(f"The page is on {access.address}; its token is in {access.token_file}", file=out)
    else:
        print_link(access, out)


def _board_id() -> bytes | None:
    with suppress(OSError):
        return hashlib.sha256(_SERIAL_NUMBER.read_bytes()).hexdigest().encode()
    return None


def _own_addresses() -> list[str]:
    """List this machine's addresses, with Wi-Fi and Ethernet before bridges and tunnels."""
    found = sorted(
        (not adapter.nice_name.startswith(("wl", "e")), adapter.nice_name, address.ip)
        for adapter in ifaddr.get_adapters()
        for address in adapter.ips
        if isinstance(address.ip, str) and not is_loopback(address.ip)
    )
    return [ip for *_, ip in found] or ["127.0.0.1"]
