"""Keep each trap's weeks in memory, and count them again only when they have changed."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from copy import copy
from datetime import date, datetime, time, tzinfo
from typing import NamedTuple

import sqlalchemy as sa

from trapline_fleet.plain.records import Position
from trapline_fleet.records import Trap
from trapline_fleet.storage.visits import read_exposures
from trapline_fleet.views.days import read_days
from trapline_fleet.views.weeks.calendar import WEEK, Weeks
from trapline_fleet.views.weeks.cameras import camera_history, last_day_at
from trapline_fleet.views.weeks.figures import History
from trapline_fleet.views.weeks.plain_cards import position_history


class Counted(NamedTuple):
    by_id: dict[str, History]
    # How many of those lack their newest messages, and how many others are not counted at all.
    behind: int
    missing: int


class _Version(NamedTuple):
    """What a history is counted from."""

    # A trap's own date, or None for a position. Tomorrow's history is kept beside today's.
    day: date | None
    state: object


class Histories:
    """Its answers are those of the view that it is given, unless it says that they are behind."""

    def __init__(self, rising_factor: float) -> None:
        self._rising_factor = rising_factor
        # Threads may overwrite each other's entries, since each entry says what it follows from.
        self._kept: dict[Weeks, dict[tuple[str, date | None], tuple[object, History]]] = {}
        # How many it counts while someone waits, if a thread counts the rest. None is all.
        self.patience: int | None = None

    def of_traps(
        self, connection: sa.Connection, traps: Mapping[str, Trap], weeks: Weeks, now: float
    ) -> Counted:
        def count(ids: Collection[str]) -> Iterable[tuple[str, History]]:
            some, last = {id_: traps[id_] for id_ in ids}, weeks.last_day if weeks.is_past else None
            for id_, recent in read_days(connection, some, weeks.mondays[0], last).items():
                yield id_, camera_history(traps[id_], recent, weeks, now, self._rising_factor)

        versions = {
            id_: _Version(last_day_at(trap, weeks, now), _messages_of(trap))
            for id_, trap in traps.items()
        }
        return self._counted(weeks, versions, count)

    def of_positions(
        self,
        connection: sa.Connection,
        positions: Sequence[Position],
        weeks: Weeks,
        zone: tzinfo,
        now: float,
    ) -> Counted:
        def count(ids: Collection[str]) -> Iterable[tuple[str, History]]:
            since = datetime.combine(weeks.mondays[0] - WEEK, time(), zone).timestamp()
            for id_, exposures in read_exposures(connection, ids, since).items():
                yield id_, position_history(exposures, weeks, zone, now, self._rising_factor)

        versions = {one.id: _Version(None, (one.version, zone)) for one in positions}
        return self._counted(weeks, versions, count)

    def in_full(self) -> "Histories":
        """Return one that shares this memory, and counts all that is behind."""
        shared = copy(self)
        shared.patience = None
        return shared

    def keep_only(self, wanted: Collection[Weeks]) -> None:
        for weeks in [one for one in self._kept.copy() if one not in wanted]:
            del self._kept[weeks]

    def _counted(
        self,
        weeks: Weeks,
        versions: Mapping[str, _Version],
        count: Callable[[Collection[str]], Iterable[tuple[str, History]]],
    ) -> Counted:
        kept, found, behind = self._kept.setdefault(weeks, {}), {}, set()
        for id_, (day, state) in versions.items():
            if entry := kept.get((id_, day)):
                counted_from, found[id_] = entry
                if counted_from != state:
                    behind.add(id_)
        missing = versions.keys() - found.keys()
        # With too much to count, those that have no figures at all come first.
        for ids in (missing | behind, missing):
            if ids and (self.patience is None or len(ids) <= self.patience):
                for id_, history in count(ids):
                    kept[id_, versions[id_].day] = versions[id_].state, history
                    found[id_] = history
                behind -= ids
                break
        return Counted(found, len(behind), len(versions) - len(found))


def _messages_of(trap: Trap) -> object:
    """Return what a trap's days follow from: the messages held and missed, and its time zone."""
    stores = [
        (id_, store.held, max(store.delivered, store.held[-1].last if store.held else 0))
        for id_, store in trap.stores.items()
    ]
    return stores, trap.timezone
