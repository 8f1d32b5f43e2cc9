"""What every tab works with."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date
from zoneinfo import ZoneInfo

from flask import flash, g
from sqlite_utils import Database

from trapline import clock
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
        """Open the store. A template that uses `when` must be rendered inside the block."""
        with read_store(self.config.state) as g.db:
            yield g.db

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

    def when(self, time: str) -> str:
        """Format a time in the trap's zone, with as much of the date as differs from today's."""
        if is_untrusted(g.db, time):
            return "an unknown time"
        local, today = clock.parse(time).astimezone(self.zone), self.today()
        if local.date() == today:
            return f"{local:%H:%M} today"
        year = "" if local.year == today.year else f" {local.year}"
        return f"{local:%H:%M} on {local.day} {local:%b}{year}"
