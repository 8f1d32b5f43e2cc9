"""When the collectors could hear the broker, so that no trap is blamed for when they could not."""

import sqlalchemy as sa

from trapline.alerts.status import Outage
from trapline_fleet.storage.tables import FACTS, fact

PULSE_S = 20.0
_LAPSE_S = 3 * PULSE_S
# The times at which a collector last heard the broker, and last lost it; then those at which the
# last outage that is over began and ended.
_NAMES = ("pulse", "lost", "outage_began", "outage_ended")


def note_pulse(connection: sa.Connection, now: float) -> None:
    """Note that a collector hears the broker, which ends any outage."""
    if (outage := last_outage(connection, now)) and outage.ended is None:
        FACTS.put(connection, [("outage_began", str(outage.began)), ("outage_ended", str(now))])
    FACTS.put(connection, [("pulse", str(now))])


def note_loss(connection: sa.Connection, now: float) -> None:
    FACTS.put(connection, [("lost", str(now))])


def has_listened(connection: sa.Connection) -> bool:
    return bool(fact(connection, "pulse"))


def last_outage(connection: sa.Connection, now: float) -> Outage | None:
    """Return the outage that lasts, or else the last one. None begins before the first pulse."""
    pulse, lost, began, ended = (float(fact(connection, name) or 0) for name in _NAMES)
    if pulse and (lost > pulse or now - pulse > _LAPSE_S):
        return Outage(pulse, None)
    return Outage(began, ended) if ended else None
