"""One card's kept photos in order, with what landed in each and where the catches lay."""

from bisect import bisect_left
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from sqlite_utils import Database

from trapline.history.files import KeptPhoto, frames_kept_of, read_kept
from trapline.history.places import Places
from trapline.store.landings import Caught, caught_on, twins_on
from trapline.store.tracked import load_card

# A catch that a photo does not know yet is looked for in this many of the next ones.
_PHOTOS_AHEAD = 8


class Place(NamedTuple):
    box: list[float]
    is_on_card: bool


class Mark(NamedTuple):
    catch: Caught
    box: list[float]
    is_arrival: bool


class Timeline:
    """Photos are given by their index in `frames`."""

    def __init__(self, state: Path, db: Database, card_id: str) -> None:
        self._state, self._db, self.card_id = state, db, card_id
        self.frames, self._catches = frames_kept_of(state, db, card_id), caught_on(db, card_id)
        self._frame_ids, self._twins = [one.id for one in self.frames], twins_on(db, card_id)
        # For each photo, the catches that have landed since the kept photo before it.
        self.arrivals: list[list[Caught]] = [[] for _ in self.frames]
        for catch in self._catches:
            index = bisect_left(self._frame_ids, catch.frame_id)
            if index < len(self.frames) and not catch.already_there:
                self.arrivals[index].append(catch)

    def index_at(self, frame_id: int) -> int:
        """Return the photo of a frame. If that is not kept, return the next, or else the last."""
        return min(bisect_left(self._frame_ids, frame_id), len(self.frames) - 1)

    def photo(self, index: int) -> KeptPhoto | None:
        return read_kept(self._state, self.frames[index].name)

    def marks(self, index: int, photo: KeptPhoto) -> list[Mark]:
        """Mark the photo's arrivals, and the earlier catches that were still on the card."""
        catches = [one for one in self._catches if one.frame_id <= self.frames[index].id]
        places = self.locate({one.catch_id for one in catches}, photo, index + 1)
        arrivals = set(self.arrivals[index])
        return [
            Mark(catch, place.box, catch in arrivals)
            for catch in catches
            if (place := places.get(catch.catch_id)) and (place.is_on_card or catch in arrivals)
        ]

    def locate(self, catch_ids: set[str], photo: KeptPhoto, ahead: int) -> dict[str, Place]:
        """Find catches in a photo.

        One that was counted only later is put where the first photo that knows it has it. That
        photo is looked for from the index `ahead` on.
        """
        found: dict[str, Place] = {}
        for places in self._places(photo, ahead):
            row_of = {catch_id: row for row, catch_id in enumerate(places.ids)}
            row_of = {own: row_of[other] for own, other in self._twins if other in row_of} | row_of
            rows = {one: row_of[one] for one in catch_ids - found.keys() if one in row_of}
            boxes = places.carried_to(photo.places, list(rows.values())).tolist()
            for (catch_id, row), box in zip(rows.items(), boxes, strict=True):
                found[catch_id] = Place(box, bool(places.on_card[row]))
            if len(found) == len(catch_ids):
                break
        return found

    def _places(self, photo: KeptPhoto, ahead: int) -> Iterator[Places]:
        """Yield the places in a photo, in some later ones, and in the card's last usable one."""
        yield photo.places
        for index in range(len(self.frames))[ahead:][:_PHOTOS_AHEAD]:
            if later := self.photo(index):
                yield later.places
        if card := load_card(self._db, self.card_id):
            yield Places.of(card)
