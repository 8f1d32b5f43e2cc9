"""Where a page listens."""

import ipaddress
import re
from typing import NamedTuple

_FORM = "give HOST:PORT, such as 127.0.0.1:8750 for this machine or 0.0.0.0:8750 for its network"


class Address(NamedTuple):
    host: str
    # 0 takes any that is free.
    port: int

    @classmethod
    def parse(cls, text: str) -> "Address":
        """Read HOST:PORT, or a port alone for loopback. Raise ValueError for anything else."""
        host = r"\[([0-9a-f:.]+)\]|([a-z0-9_-]{1,63}(?:\.[a-z0-9_-]{1,63})*)"
        found = re.fullmatch(rf"(?:(?:{host})?:)?([0-9]{{1,5}})", text.strip().lower())
        if not found or int(found[3]) > 65535:
            raise ValueError(_FORM)
        return cls(found[1] or found[2] or "127.0.0.1", int(found[3]))

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


def ip_of(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None


def is_loopback(host: str) -> bool:
    ip = ip_of(host)
    return ip.is_loopback if ip else host == "localhost"
