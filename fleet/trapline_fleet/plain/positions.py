"""Make and rename positions. Call each inside `changing_positions`."""

import unicodedata
import uuid
from collections.abc import Iterable

import sqlalchemy as sa

from trapline.errors import ChangeError
from trapline_fleet.plain.records import Position
from trapline_fleet.storage.visits import read_positions, save_position
from trapline_fleet.views.names import natural_key, site_key

MAX_POSITIONS, MAX_NAME_CHARS = 10_000, 80
# Pasted text brings these along. They would make a second site that looks like the first.
_INVISIBLE = dict.fromkeys(map(ord, "\xad\u200b\u200e\u200f\u202a\u202c\u2060\ufeff"))


def in_order(positions: Iterable[Position]) -> list[Position]:
    """Sort positions as a technician walks them: site by site, and row 2 before row 10."""
    return sorted(
        positions,
        key=lambda one: (natural_key(one.site or ""), site_key(one.site), natural_key(one.name)),
    )


def add_position(connection: sa.Connection, name: str, site: str) -> Position:
    """Make a position, or return the one that has this name at this site."""
    everyone, position = read_positions(connection), Position(uuid.uuid4().hex[:12], "")
    if namesake := _name(position, name, site, everyone):
        return namesake
    if len(everyone) >= MAX_POSITIONS:
        raise ChangeError(f"The limit is {MAX_POSITIONS:,} positions.")
    save_position(connection, position)
    return position


def rename_position(connection: sa.Connection, position: Position, name: str, site: str) -> None:
    others = [one for one in read_positions(connection) if one.id != position.id]
    if _name(position, name, site, others):
        raise ChangeError("Another position at that site has that name.")
    save_position(connection, position)


def _name(position: Position, name: str, site: str, others: list[Position]) -> Position | None:
    """Give a position its name and site, and return any other that has the same."""
    position.name, position.site = _tidied(name), _tidied(site) or None
    if not position.name:
        raise ChangeError("Give the position a name, such as Row 4.")
    neighbours = [one for one in others if site_key(one.site) == site_key(position.site)]
    if neighbours:
        position.site = neighbours[0].site
    return next((one for one in neighbours if site_key(one.name) == site_key(position.name)), None)


def _tidied(typed: str) -> str:
    text = " ".join(unicodedata.normalize("NFC", typed.translate(_INVISIBLE)).split())
    if len(text) > MAX_NAME_CHARS:
        raise ChangeError(f"A name can have at most {MAX_NAME_CHARS} characters.")
    if any(unicodedata.category(letter) == "Cc" for letter in text):
        raise ChangeError("A name cannot hold control characters.")
    return text
