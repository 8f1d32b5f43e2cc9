"""Read the tallies of recent days, for one trap or for a thousand."""

from collections import defaultdict
from collections.abc import Collection
from datetime import date

import sqlalchemy as sa

from trapline import clock
from trapline_fleet.records import tally_from
from trapline_fleet.storage.queries import Tallies
from trapline_fleet.storage.tables import DAYS

# For more traps than this, reading the days of all is quicker than looking each trap up.
_FEW_TRAPS = 300


def tallies_since(
    connection: sa.Connection, trap_ids: Collection[str], first: date, last: date | None = None
) -> defaultdict[str, Tallies]:
    """Return at least these traps' tallies from a day on. With no last day, also the undated."""
    query = sa.select(DAYS.table).where(DAYS.c.day >= first.isoformat())
    if last:
        query = query.where(DAYS.c.day <= last.isoformat())
    if len(trap_ids) <= _FEW_TRAPS:
        query = query.where(DAYS.c.trap.in_(list(trap_ids)))
    found: defaultdict[str, Tallies] = defaultdict(dict)
    for day, trap_id, card_id, tally in connection.execute(query).all():
        found[trap_id].setdefault(day, {})[card_id] = tally_from(tally)
    return found


def last_look_before(
    connection: sa.Connection, trap_id: str, day: date, ignored: Collection[str]
) -> float | None:
    """Return the time of a trap's last usable photo before a day, on any card but the ignored."""
    # The clock is taken to have leapt over a longer gap.
    earliest = (day - clock.LEAP).isoformat()
    query = sa.select(DAYS.c.card_id, DAYS.c.tally).where(
        DAYS.c.trap == trap_id, DAYS.c.day >= earliest, DAYS.c.day < day.isoformat()
    )
    rows = connection.execute(query)
    looks = (tally_from(tally).last for card_id, tally in rows if card_id not in ignored)
    return max(filter(None, looks), default=None)
