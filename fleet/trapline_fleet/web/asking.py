"""Read the parameters of a page's address."""

from flask import request

LAST_PAGE = 1_000_000


def asked_text(name: str) -> str:
    """Return a query parameter without NULs, which PostgreSQL refuses and no ID has."""
    return request.args.get(name, "").replace("\0", "\ufffd")


def asked_number(name: str, most: int = 2**53) -> int:
    """Return a query parameter as a number from zero to `most`."""
    return min(max(0, request.args.get(name, 0, int)), most)
