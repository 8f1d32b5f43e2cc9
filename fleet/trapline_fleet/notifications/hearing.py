"""Queue the alerts that traps publish, in the transaction that stores their messages."""

import time
from typing import NamedTuple

import sqlalchemy as sa

from trapline.messages.kinds import Alert
from trapline.notifications.wording import DETAIL_CHARS
from trapline.store.past_alerts import Raising, close_alert, open_alert
from trapline_fleet.records import Position, Trap
from trapline_fleet.storage.alerts import ALERTS_KEPT, has_targets, sql_on
from trapline_fleet.storage.tables import fact

# The fact that says since when the collector has had URLs.
NOTIFYING_SINCE = "notifying_since"


class Heard(NamedTuple):
    """An alert's message that has not come before."""

    trap_id: str
    alert: Alert
    time: float | None
    # It fills a gap, and so may be from long ago.
    is_resent: bool
    # No later message about its condition has come.
    is_latest: bool


def heard(trap_id: str, trap: Trap, alert: Alert, position: Position) -> Heard:
    """Describe a message that has just been noted in its trap's record."""
    store = trap.stores[position.store_id]
    is_latest = store.conditions[alert.condition].seq == position.seq
    return Heard(trap_id, alert, position.time, position.seq < store.held[-1].last, is_latest)


def queue_alerts(connection: sa.Connection, messages: list[Heard]) -> None:
    sql = sql_on(connection)
    if not (messages and has_targets(sql)):
        return
    since = float(fact(connection, NOTIFYING_SINCE) or 0)
    for trap_id, alert, raised, is_resent, is_latest in messages:
        when = raised or time.time()
        if is_latest:
            close_alert(sql, trap_id, alert.condition, when)
        # A new collector asks each trap for its whole past, which is no news.
        if alert.state == "raised" and not (is_resent and (raised or 0) < since):
            detail = alert.detail and alert.detail[:DETAIL_CHARS]
            cleared = None if is_latest else when
            raising = Raising(trap_id, alert.condition, detail, when, bool(raised), cleared)
            open_alert(sql, raising, ALERTS_KEPT)
