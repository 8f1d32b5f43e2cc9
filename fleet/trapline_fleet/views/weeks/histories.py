"""Keep each trap's recent weeks in memory, and count them again only when they have changed."""

import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from datetime import date, datetime
from threading import Event, Lock, Thread

import sqlalchemy as sa

from trapline.errors import StoreError
from trapline_fleet.plain.records import Position
from trapline_fleet.records import Trap
from trapline_fleet.storage.database import Database
from trapline_fleet.storage.tables import fleet_zone
from trapline_fleet.storage.traps import read_traps
from trapline_fleet.storage.visits import read_exposures, read_positions
from trapline_fleet.views.days import date_at, read_days
from trapline_fleet.views.weeks.cameras import camera_history
from trapline_fleet.views.weeks.figures import WEEK, WEEKS, History, mondays_up_to
from trapline_fleet.views.weeks.plain_cards import position_history

_PAUSE_S = 2
# While a backlog changes every trap, counting takes at most a fifth of the collector's time.
_PAUSE_FOR_EACH_SECOND = 4
# By ID: what a history was counted from, and the history.
_Kept = dict[str, tuple[object, History]]


class Histories:
    """Its answers are always those of the view that it is given, whatever it has kept."""

    def __init__(self, rising_factor: float) -> None:
        self._rising_factor, self._lock = rising_factor, Lock()
        self._traps: _Kept = {}
        self._positions: _Kept = {}

    def of_traps(
        self, connection: sa.Connection, traps: Mapping[str, Trap], now: float
    ) -> dict[str, History]:
        today = datetime.fromtimestamp(now, fleet_zone(connection)).date()
        versions = {id_: _version(trap, today, now) for id_, trap in traps.items()}
        with self._lock:
            if stale := {id_: traps[id_] for id_ in _changed(versions, self._traps)}:
                mondays = mondays_up_to(today)
                for id_, recent in read_days(connection, stale, mondays[0]).items():
                    history = camera_history(stale[id_], recent, mondays, now, self._rising_factor)
                    self._traps[id_] = versions[id_], history
            return {id_: self._traps[id_][1] for id_ in traps}

    def of_positions(
        self, connection: sa.Connection, positions: Sequence[Position], now: float
    ) -> dict[str, History]:
        zone = fleet_zone(connection)
        today = datetime.fromtimestamp(now, zone).date()
        versions = {position.id: (position.version, zone, today) for position in positions}
        with self._lock:
            if stale := _changed(versions, self._positions):
                mondays, since = mondays_up_to(today), now - (WEEKS + 1) * WEEK.total_seconds()
                for id_, exposures in read_exposures(connection, stale, since).items():
                    history = position_history(exposures, mondays, zone, now, self._rising_factor)
                    self._positions[id_] = versions[id_], history
            return {id_: self._positions[id_][1] for id_ in versions}

    @contextmanager
    def kept_ready(self, database: Database) -> Iterator[None]:
        """Count changes as they come until the block ends, so that no page has to wait for it."""
        ready, ending = Event(), Event()

        def keep_counting() -> None:
            try:
                self._count_all(database)
            finally:
                ready.set()
            pause_s = 0.0
            while not ending.wait(_PAUSE_S + pause_s):
                started = time.monotonic()
                self._count_all(database)
                pause_s = _PAUSE_FOR_EACH_SECOND * (time.monotonic() - started)

        # Even the first count is in the thread, so that a failure of it cannot stop collecting.
        (thread := Thread(target=keep_counting, daemon=True)).start()
        try:
            ready.wait()
            yield
        finally:
            ending.set()
            # A database that hangs must not hold up the collector's end.
            thread.join(_PAUSE_S)

    def _count_all(self, database: Database) -> None:
        # The collector reports the database's outages.
        with suppress(StoreError), database.reading() as connection:
            now = time.time()
            self.of_traps(connection, read_traps(connection), now)
            self.of_positions(connection, read_positions(connection), now)


def _version(trap: Trap, today: date, now: float) -> object:
    """Return what a trap's days follow from: the messages held and missed, and the date."""
    stores = [
        (id_, store.held, max(store.delivered, store.held[-1].last if store.held else 0))
        for id_, store in trap.stores.items()
    ]
    return stores, trap.timezone, date_at(trap, now), today


def _changed(versions: Mapping[str, object], kept: _Kept) -> list[str]:
    return [id_ for id_, version in versions.items() if id_ not in kept or kept[id_][0] != version]
