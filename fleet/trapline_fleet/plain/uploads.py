"""Count an upload, and compare it with what hangs at its position. No count changes here."""

import hashlib
import tempfile
import time
import uuid
from collections.abc import Sequence
from pathlib import Path
from typing import IO, NamedTuple

import sqlalchemy as sa

from trapline.errors import ChangeError
from trapline_fleet.plain.process import CountingProcess
from trapline_fleet.plain.records import INK, Card, Position, Reading, Visit
from trapline_fleet.storage import photos, visits
from trapline_fleet.storage.database import Database
from trapline_fleet.storage.tables import fleet_zone

# Waiting uploads are never dropped, so there is a limit to how many are taken.
MAX_WAITING, MAX_WAITING_AT_A_POSITION = 300, 20
# The card before the present one is looked for among so many visits.
_VISITS_BACK = 12


class Received(NamedTuple):
    visit_id: str
    # False if a photo had been sent before. The ID is then that visit's, and nothing was stored.
    is_new: bool


class Uploads:
    def __init__(self, database: Database, process: CountingProcess, max_mb: float) -> None:
        self._database, self._process, self._max_bytes = database, process, max_mb * 1e6

    def receive(self, position: Position, streams: Sequence[IO[bytes]]) -> Received:
        """Count one or two photos, and keep them as a visit that waits."""
        with tempfile.TemporaryDirectory(prefix="trapline-") as folder:
            files = dict(map(_saved, streams, (Path(folder, name) for name in ("front", "back"))))
            with self._database.reading() as connection:
                if known := _sent_before(connection, position, list(files)):
                    return known
                zone = fleet_zone(connection).key
            readings, taken, roles = self._process.count(files, zone)
        visit = Visit(
            uuid.uuid4().hex, position.id, list(files), taken or time.time(), bool(taken), roles
        )
        with visits.changing_positions(self._database) as connection:
            # A second tap, or a second phone, may have been counted meanwhile.
            if known := _sent_before(connection, position, list(files)):
                return known
            visits.save_visit(connection, visit)
            for photo, parts in readings:
                photos.add_photo(connection, visit, photo, parts)
            photos.thin_out(connection, self._max_bytes)
        return Received(visit.id, is_new=True)

    def compare(self, visit_id: str) -> None:
        """Compare a waiting visit with its position, unless that has not changed since it was."""
        with self._database.reading() as connection:
            if (visit := visits.find_visit(connection, visit_id)) is None or visit.card:
                return
            position = visits.find_position(connection, visit.position_id)
            if position is None or position.version == visit.compared_at:
                return
            own = [one for id_ in visit.photo_ids if (one := _reading(connection, id_))]
            card, earlier = _last_cards(connection, position.id)
            sides, earlier_sides = _sides(connection, card), _sides(connection, earlier)
        matches, shows_earlier = (
            self._process.match(own, sides, list(filter(None, earlier_sides)))
            if card
            else ([[] for _ in own], False)
        )
        with visits.changing_positions(self._database) as connection:
            visit = visits.find_visit(connection, visit_id)
            if visit and not visit.card and visit.compared_at < position.version:
                visit.compared_at, visit.shows_earlier_card = position.version, shows_earlier
                visits.save_visit(connection, visit)
                for (photo, _), its_matches in zip(own, matches, strict=True):
                    photo.matches = its_matches
                    photos.update_photo(connection, photo)


def _saved(stream: IO[bytes], path: Path) -> tuple[str, Path]:
    """Write an uploaded file under a name of our own, and return its digest and its path."""
    path.write_bytes(data := stream.read())
    return hashlib.sha256(data).hexdigest(), path


def _sent_before(
    connection: sa.Connection, position: Position, photo_ids: list[str]
) -> Received | None:
    """Return the visit that has one of these photos. If there is none, check that there is room."""
    if visit_id := photos.visit_with(connection, photo_ids):
        return Received(visit_id, is_new=False)
    waiting = [visit.position_id for visit in visits.waiting_visits(connection)]
    if len(waiting) >= MAX_WAITING or waiting.count(position.id) >= MAX_WAITING_AT_A_POSITION:
        raise ChangeError(
            f"Too many cards are waiting: the limit is {MAX_WAITING_AT_A_POSITION} at a position "
            f"and {MAX_WAITING} in all. Accept or discard some, and then send this one again."
        )
    return None


def _last_cards(connection: sa.Connection, position_id: str) -> tuple[Card | None, Card | None]:
    """Return a position's present card and the one before, each as its last visit left it."""
    accepted = visits.accepted_visits(connection, position_id, _VISITS_BACK)
    cards = [visit.card for visit in accepted if visit.card]
    earlier = next((one for one in cards if one.id != cards[0].id), None)
    return (cards[0] if cards else None), earlier


def _sides(connection: sa.Connection, card: Card | None) -> list[Reading | None]:
    return [_reading(connection, side.photo_id) for side in card.sides] if card else []


def _reading(connection: sa.Connection, photo_id: str) -> Reading | None:
    photo, ink = (
        photos.find_photo(connection, photo_id),
        photos.find_part(connection, photo_id, INK),
    )
    return Reading(photo, {INK: ink}) if photo and ink else None
