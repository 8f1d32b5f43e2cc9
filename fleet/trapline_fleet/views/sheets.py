"""The fleet's tables, as JSON records or as rows. None is "no data"."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime, timezone
from typing import Any

import sqlalchemy as sa

from trapline import clock
from trapline.errors import TraplineError
from trapline.reports.days import without_doubtful_zeros
from trapline.text import Cell, species_columns
from trapline_fleet.records import Trap
from trapline_fleet.settings import ServiceConfig
from trapline_fleet.storage.queries import latest_rejects
from trapline_fleet.storage.tables import REJECTS
from trapline_fleet.storage.traps import read_traps
from trapline_fleet.views.cards import cards_of, labels_of, state_of, totals_time
from trapline_fleet.views.days import Day, all_days
from trapline_fleet.views.service import Need, service_list

Record = dict[str, Any]
NAMES = ("service", "days", "cards", "rejects")


@dataclass(frozen=True)
class Sheet:
    keys: list[str]
    # They can be gone through once.
    records: Iterable[Record]
    # In a row, `counts` becomes a column for each of these.
    labels: list[str]

    @property
    def header(self) -> list[str]:
        species = species_columns(self.labels, set(self.keys) - {"counts"})
        return [name for key in self.keys for name in (species if key == "counts" else [key])]

    @property
    def rows(self) -> Iterator[list[Cell]]:
        for record in self.records:
            yield [cell for key in self.keys for cell in self._cells(key, record[key])]

    def _cells(self, key: str, value: Any) -> Iterable[Cell]:
        if key == "counts":
            return map((value or {}).get, self.labels)
        return [str(value).lower() if isinstance(value, bool) else value]


@dataclass(frozen=True)
class Sheets:
    connection: sa.Connection
    config: ServiceConfig
    now: float
    # One trap's ID, or None for all.
    only: str | None = None

    def named(self, name: str) -> Sheet:
        traps = read_traps(self.connection, self.only)
        if self.only is not None and not traps and name != "rejects":
            raise TraplineError(f"no trap has the ID {self.only!r}")
        card = ["card_id", "state", "opened", "as_of", "counts", "abstentions"]
        keys, rows = {
            "service": (["trap", "site", "need", "detail", "last_heard"], self._service()),
            "days": (["trap", "site", *Day._fields], self._days(traps)),
            "cards": (["trap", "site", *card], self._cards(traps)),
            "rejects": (REJECTS.columns[1:], self._rejects()),
        }[name]
        with_counts = traps.items() if "counts" in keys else ()
        labels = sorted(
            {label for one in with_counts for label in labels_of(self.connection, *one)}
        )
        records = (dict(zip(keys, row, strict=True)) for row in rows)
        return Sheet(keys, map(without_doubtful_zeros, records), labels)

    def _service(self) -> Iterator[Iterable[Any]]:
        listed = service_list(self.connection, self.config, self.now, self.only)
        for trap_id, trap, needs, *_ in listed:
            for kind, detail in needs or [Need("retired" if trap.retired else "none", "")]:
                yield trap_id, trap.site, kind, detail, _text(trap.heard)

    def _days(self, traps: dict[str, Trap]) -> Iterator[Iterable[Any]]:
        for trap_id, trap in traps.items():
            for day in all_days(self.connection, trap_id, trap, self.now):
                yield trap_id, trap.site, *day

    def _cards(self, traps: dict[str, Trap]) -> Iterator[Iterable[Any]]:
        for trap_id, trap in traps.items():
            for card_id, card in cards_of(self.connection, trap_id).items():
                state = state_of(card_id, card, trap)
                times = map(_text, (card.opened, totals_time(card)))
                yield trap_id, trap.site, card_id, state, *times, card.counts, card.abstentions

    def _rejects(self) -> Iterator[Iterable[Any]]:
        for row in latest_rejects(self.connection):
            if self.only is None or row.topic.startswith(f"trapline/{self.only}/"):
                yield row


def _text(time: float | None) -> str | None:
    return None if time is None else clock.rfc3339(datetime.fromtimestamp(time, timezone.utc))
