"""Keep the photos that are worth keeping, and give up the least missed when room is needed."""

import math
from collections import deque
from datetime import timedelta
from pathlib import Path

from sqlite_utils import Database

from trapline import clock
from trapline.arrays import Pixels
from trapline.files import write_whole
from trapline.history.files import FOLDER, KeptPhoto, kept_jpeg, kept_names
from trapline.history.places import Places
from trapline.history.thinning import least_missed
from trapline.store.history import frame_to_keep, kept_frames
from trapline.store.landings import landing_frames
from trapline.tracking.card import TrackedCard

# A card on which nothing happens has its photo kept this often.
_QUIET_EVERY = timedelta(hours=1)
# Ranking reads every kept frame, so this share of the photos is chosen each time.
_RANKED_SHARE = 0.02
# A card's ID, the ID of its latest catch, and which of its catches are on it.
_Catches = tuple[str, list[str], bytes]


class HistoryKeeper:
    def __init__(self, state: Path, db: Database) -> None:
        self._folder, self._db = state / FOLDER, db
        for unfinished in self._folder.glob(".*.part"):
            unfinished.unlink()
        self._sizes = {name: (self._folder / name).stat().st_size for name in kept_names(state)}
        self.used_bytes = sum(self._sizes.values())
        self._next_to_go: deque[str] = deque()
        # The time of the last photo that was worth keeping, and the card's catches in it.
        self._last: tuple[str, _Catches] | None = None

    def photo_to_keep(self, card: TrackedCard, picture: Pixels) -> tuple[str, bytes] | None:
        """Return a name and the data to keep of the frame just recorded, if it is worth keeping.

        `picture` shows the window of the card's viewport, at any size.
        """
        frame, catches = frame_to_keep(self._db), (card.id, card.ids[-1:], card.on_card.tobytes())
        # What is counted only a few frames later is dated from the frame that first showed it.
        may_have_landed = any(one.age == 0 and not one.already_there for one in card.candidates)
        if not (may_have_landed or self._is_news(frame.time, catches)):
            return None
        assert card.viewport
        self._last, size = (frame.time, catches), (frame.width, frame.height)
        photo = KeptPhoto(
            frame.time, size, card.viewport.window, Places.of(card), kept_jpeg(picture)
        )
        return frame.name, photo.packed()

    def add(self, name: str, data: bytes) -> None:
        self._folder.mkdir(exist_ok=True)
        write_whole(self._folder / name, data)
        self.used_bytes += len(data) - self._sizes.get(name, 0)
        self._sizes[name] = len(data)

    def drop_one(self, wanted_bytes: float) -> bool:
        """Delete the least missed photo, on the way to freeing some bytes. Say if there was one."""
        if not self._sizes:
            return False
        if not self._next_to_go:
            share = min(1, max(_RANKED_SHARE, wanted_bytes / max(1, self.used_bytes)))
            self._next_to_go.extend(self._choose(math.ceil(share * len(self._sizes))))
        name = self._next_to_go.popleft()
        (self._folder / name).unlink(missing_ok=True)
        self.used_bytes -= self._sizes.pop(name)
        return True

    def _is_news(self, time: str, catches: _Catches) -> bool:
        if self._last is None or self._last[1] != catches:
            return True
        return abs(clock.parse(time) - clock.parse(self._last[0])) >= _QUIET_EVERY

    def _choose(self, number: int) -> list[str]:
        frames = kept_frames(self._db, sorted(self._sizes))
        # Those of a store that was replaced can no longer be shown.
        if strays := self._sizes.keys() - {frame.name for frame in frames}:
            return sorted(strays)
        return least_missed(frames, landing_frames(self._db), number)
