"""Count the weeks that pages will ask for in a thread, so that no page has to wait for long."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from threading import Condition, Event, Thread

import sqlalchemy as sa

from trapline.errors import StoreError
from trapline_fleet.plain.times import date_at
from trapline_fleet.storage.database import Database
from trapline_fleet.storage.tables import fleet_zone
from trapline_fleet.storage.traps import read_traps
from trapline_fleet.storage.visits import read_positions
from trapline_fleet.views.weeks.calendar import WEEK, Weeks, weeks_with
from trapline_fleet.views.weeks.histories import Histories

# A page counts this many traps itself. The thread counts fewer at a time, to give way to pages.
_PATIENCE, _AT_A_TIME = 30, 10
_PAUSE_S, _LONGEST_GIVING_WAY_S = 2, 0.3
# While a backlog changes every trap, counting takes a fifth of the time unless a page needs it.
_PAUSE_FOR_EACH_SECOND = 4
# Tomorrow's figures are counted this long before midnight.
_AHEAD_S = 120
_VIEWED_KEPT, _VIEWED_KEPT_S = 3, 600


class CountingAhead:
    """Keeps the present ready, with the weeks that were viewed lately and those beside them."""

    def __init__(self, database: Database, rising_factor: float) -> None:
        self._database, self.histories = database, Histories(rising_factor)
        self._called, self._ending, self._changes = Event(), Event(), Condition()
        # When each was last viewed, the latest last.
        self._viewed: dict[Weeks, float] = {}
        self._pages, self._has_new_view = 0, False

    def note_view(self, weeks: Weeks, is_behind: bool) -> None:
        with self._changes:
            is_new = self._viewed.pop(weeks, None) is None
            self._viewed = dict([*self._viewed.items(), (weeks, time.monotonic())][-_VIEWED_KEPT:])
        self._has_new_view |= is_new
        if is_new or is_behind:
            self._called.set()

    @contextmanager
    def giving_way(self) -> Iterator[None]:
        """Hold the thread back. Beside it, a page would wait for Python's lock at each row read."""
        with self._changes:
            self._pages += 1
        try:
            yield
        finally:
            with self._changes:
                self._pages -= 1
                self._changes.notify()

    @contextmanager
    def running(self) -> Iterator[None]:
        self.histories.patience = _PATIENCE
        (thread := Thread(target=self._run, daemon=True)).start()
        try:
            yield
        finally:
            self._ending.set()
            self._called.set()
            # A database that hangs must not hold up the collector's end.
            thread.join(_PAUSE_S)

    def count_once(self, now: float) -> None:
        """Count what has changed, the most wanted first. A view of other weeks ends this early."""
        self._has_new_view = False
        # The collector reports the database's outages.
        with suppress(StoreError), self._database.reading() as connection:
            for _ in self._steps(connection, now):
                with self._changes:
                    self._changes.wait_for(lambda: not self._pages, _LONGEST_GIVING_WAY_S)
                if self._has_new_view or self._ending.is_set():
                    return

    def _run(self) -> None:
        try:
            while not self._ending.is_set():
                started = time.thread_time()
                self.count_once(time.time())
                busy_s = time.thread_time() - started
                self._called.wait(_PAUSE_S + _PAUSE_FOR_EACH_SECOND * busy_s)
                self._called.clear()
        finally:
            # If this thread fails, pages must count for themselves.
            self.histories.patience = None

    def _steps(self, connection: sa.Connection, now: float) -> Iterator[None]:
        zone, traps = fleet_zone(connection), list(read_traps(connection).items())
        positions, today = read_positions(connection), date_at(now, zone)
        with self._changes:
            since = time.monotonic() - _VIEWED_KEPT_S
            self._viewed = {one: at for one, at in self._viewed.items() if at > since}
            viewed = [one for one in reversed(self._viewed) if one.is_past or one == Weeks(today)]
        beside = [weeks_with(one.monday + step, today) for one in viewed for step in (-WEEK, WEEK)]
        wanted = dict.fromkeys((one, now) for one in (*viewed, Weeks(today), *beside))
        wanted[Weeks(date_at(now + _AHEAD_S, zone)), now + _AHEAD_S] = None
        histories = self.histories.in_full()
        histories.keep_only({weeks for weeks, _ in wanted})
        for weeks, moment in wanted:
            for at in range(0, max(len(traps), len(positions)), _AT_A_TIME):
                some = slice(at, at + _AT_A_TIME)
                histories.of_traps(connection, dict(traps[some]), weeks, moment)
                histories.of_positions(connection, positions[some], weeks, zone, moment)
                yield
