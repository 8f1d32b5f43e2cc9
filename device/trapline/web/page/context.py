"""What every tab works with."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date, datetime
from typing import cast
from zoneinfo import ZoneInfo

from flask import flash, g
from sqlite_utils import Database

from trapline import clock
from trapline.alerts.signs import signs_of
from trapline.alerts.status import Status, status_of
from trapline.config import TrapConfig
from trapline.errors import ChangeError
from trapline.ledger.requests import Action, ask
from trapline.service.live_state import LiveState
from trapline.store.database import read_store
from trapline.store.frames import is_untrusted
from trapline.web.access import Access


@dataclass(frozen=True)
class PageContext:
    config: TrapConfig
    access: Access
    live_state: LiveState

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.config.timezone)

    @contextmanager
    def store(self) -> Iterator[Database]:
        """Open the store, or go on with the view that this request has open."""
        if "db" in g:
            yield g.db
            return
        with read_store(self.config.state) as g.db:
            try:
                yield g.db
            finally:
                del g.db

    def status(self) -> Status:
        """Return the trap's status, which is decided once for each request."""
        if "status" not in g:
            live = self.live_state.status()
            interval_s = self.config.camera.interval_s if live.next_capture else None
            with self.store() as db:
                is_loading, hours = not live.model_checks, self.config.camera.hours
                signs = signs_of(db, self.zone, interval_s, is_loading, hours)
            g.status = status_of(signs, clock.now().timestamp())
        return cast(Status, g.status)

    def change(self, action: Action, **details: object) -> str | None:
        """Have the trap make a change and flash its answer, or return why it was refused."""
        try:
            flash(ask(self.config.state, action, **details))
        except ChangeError as error:
            return str(error)
        except OSError as error:
            return f"it could not be saved: {error.strerror}"
        return None

    def today(self) -> date:
        return clock.now().astimezone(self.zone).date()

    def day_of(self, time: str) -> date:
        return clock.parse(time).astimezone(self.zone).date()

    def when(self, time: str | float) -> str:
        """Format a time in the trap's zone, with as much of the date as differs from today's."""
        seconds = clock.parse(time).timestamp() if isinstance(time, str) else time
        local, today = datetime.fromtimestamp(seconds, self.zone), self.today()
        with self.store() as db:
            if is_untrusted(db, clock.rfc3339(local)):
                return "an unknown time"
        hour = "some time" if local.time() == clock.DATE_ONLY else f"{local:%H:%M}"
        if local.date() == today:
            return f"{hour} today"
        year = "" if local.year == today.year else f" {local.year}"
        return f"{hour} on {local.day} {local:%b}{year}"
