"""Keep the photos of cards without a camera, within a limit. The files themselves are not kept."""

import time
from collections.abc import Collection, Mapping

import sqlalchemy as sa
from msgspec.json import Decoder, encode

from trapline_fleet.plain.records import Photo, Visit
from trapline_fleet.storage.tables import Table

# A photo that has been thinned out keeps its row, so that it is known if it is sent again.
PHOTOS = Table("photos", "id", "position_id visit_id stored size_bytes is_needed state")
PARTS = Table("photo_parts", "photo_id name", "data")
_photo_from = Decoder(Photo).decode


def add_photo(
    connection: sa.Connection, visit: Visit, photo: Photo, parts: Mapping[str, bytes]
) -> None:
    state = encode(photo).decode()
    size = len(state) + sum(map(len, parts.values()))
    PHOTOS.add(
        connection, [(photo.id, visit.position_id, visit.id, time.time(), size, True, state)]
    )
    PARTS.add(connection, [(photo.id, *part) for part in parts.items()])


def update_photo(connection: sa.Connection, photo: Photo) -> None:
    state = encode(photo).decode()
    connection.execute(sa.update(PHOTOS.table).where(PHOTOS.c.id == photo.id).values(state=state))


def find_photo(connection: sa.Connection, photo_id: str) -> Photo | None:
    """Return a photo, or None if it has been thinned out."""
    state = connection.scalar(sa.select(PHOTOS.c.state).where(PHOTOS.c.id == photo_id))
    return _photo_from(state) if state else None


def find_part(connection: sa.Connection, photo_id: str, name: str) -> bytes | None:
    rows = PARTS.get(connection, [(photo_id, name)])
    return rows[0].data if rows else None


def visit_with(connection: sa.Connection, photo_ids: Collection[str]) -> str | None:
    """Return the ID of a visit that has any of these photos."""
    return connection.scalar(sa.select(PHOTOS.c.visit_id).where(PHOTOS.c.id.in_(photo_ids)))


def delete_photos(connection: sa.Connection, photo_ids: Collection[str]) -> None:
    connection.execute(sa.delete(PARTS.table).where(PARTS.c.photo_id.in_(photo_ids)))
    connection.execute(sa.delete(PHOTOS.table).where(PHOTOS.c.id.in_(photo_ids)))


def keep_only(connection: sa.Connection, position_id: str, needed: Collection[str]) -> None:
    """Say which of a position's photos must stay. The others may be thinned out."""
    its_own = sa.update(PHOTOS.table).where(PHOTOS.c.position_id == position_id)
    connection.execute(its_own.where(PHOTOS.c.is_needed).values(is_needed=False))
    connection.execute(its_own.where(PHOTOS.c.id.in_(needed)).values(is_needed=True))


def thin_out(connection: sa.Connection, max_bytes: float) -> None:
    """Empty the oldest photos that are not needed, until all together are within the limit."""
    is_kept = PHOTOS.c.size_bytes > 0
    used = connection.scalar(sa.select(sa.func.sum(PHOTOS.c.size_bytes)).where(is_kept)) or 0
    if used <= max_bytes:
        return
    spare = sa.select(PHOTOS.c.id, PHOTOS.c.size_bytes).where(is_kept, sa.not_(PHOTOS.c.is_needed))
    for photo_id, size in connection.execute(spare.order_by(PHOTOS.c.stored)).all():
        connection.execute(sa.delete(PARTS.table).where(PARTS.c.photo_id == photo_id))
        emptied = sa.update(PHOTOS.table).values(size_bytes=0, state=None)
        connection.execute(emptied.where(PHOTOS.c.id == photo_id))
        if (used := used - size) <= max_bytes:
            return
