"""A fleet's database with a year of days for every trap, for timing its pages.

Twenty simulated traps send a year of messages, and the others are copies of their days, cards and
records. No page reads the messages or the single catches of more than one trap.
"""

import tempfile
from contextlib import closing
from datetime import timedelta
from pathlib import Path

import msgspec
import sqlalchemy as sa

from support.seasons import plain_card
from support.simulated_trap import SimulatedTrap
from support.stored import store
from trapline import clock
from trapline_fleet.records import json_of
from trapline_fleet.storage.database import Database
from trapline_fleet.storage.tables import CARDS, CATCHES, DAYS, MESSAGES, TRAPS
from trapline_fleet.storage.traps import read_traps
from trapline_fleet.storage.upgrading import latest_version
from trapline_fleet.storage.visits import POSITIONS, VISITS

_ORIGINALS, _TRAPS_A_SITE, _TRAPS_A_POSITION = 20, 20, 5
# The one with 3,000 insects that have no name.
CROWDED = "trap-0"


def fill(database, number):
    """Copy the fleet into an empty database. It is built once an hour, since its traps age."""
    now = clock.now()
    name = f"trapline-fleet-{number}-{latest_version()}"
    path = Path(tempfile.gettempdir()) / f"{name}-{now:%Y%m%d%H}.db"
    if not path.exists():
        for old in path.parent.glob(f"{name}-*"):
            old.unlink()
        with closing(Database(str(draft := path.with_suffix(".part")), create=True)) as new:
            _build(new, number, now)
        draft.rename(path)
    with (
        closing(Database(str(path))) as cached,
        cached.reading() as source,
        database.writing() as target,
    ):
        for table in (TRAPS, CARDS, DAYS, CATCHES, MESSAGES, POSITIONS, VISITS):
            table.add(target, map(tuple, source.execute(sa.select(table.table))))


def _build(database, number, now):
    for index in range(_ORIGINALS):
        trap = SimulatedTrap(f"trap-{index}", now - timedelta(days=365), site="House 0")
        trap.live(365, arrivals=1, minutes=24 * 60 - 0.1)
        trap.frame(["whitefly"] * 5 * index + [None] * (3000 if trap.id == CROWDED else 0))
        if index % 5 == 0:
            trap.alert("card_full", "22% of the card is covered; change it")
        trap.health(per_week={"whitefly": 50})
        store(database, trap.deliveries)
    with database.writing() as connection:
        originals = read_traps(connection)
        for index in range(_ORIGINALS, number):
            original, copy = f"trap-{index % _ORIGINALS}", f"trap-{index}"
            trap = originals[original]
            site = msgspec.structs.replace(trap.health.site, name=f"House {index // _TRAPS_A_SITE}")
            trap.health.site = site
            TRAPS.add(connection, [(copy, None, json_of(trap))])
            for table in (CARDS, DAYS):
                columns = [sa.literal(copy) if one.name == "trap" else one for one in table.c]
                rows = sa.select(*columns).where(table.c.trap == original)
                connection.execute(sa.insert(table.table).from_select(table.columns, rows))
        for index in range(0, number, _TRAPS_A_POSITION):
            readings = [(7, 5 + (index + week) % 9) for week in range(52)]
            site = f"House {index // _TRAPS_A_SITE}"
            plain_card(connection, f"card-{index}", readings, now - timedelta(index % 7), site)
