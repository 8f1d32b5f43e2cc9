"""Watch the weekly limits in the collector's settings. A trap watches its own."""

from datetime import datetime, timedelta, timezone

from trapline.alerts.rules import limit_detail
from trapline.config.alerts import limited_species
from trapline.ledger.alerts import WELL_UNDER
from trapline.messages.conditions import OVER_LIMIT
from trapline.reports.days import dates_between
from trapline.store.past_alerts import Raising, close_alert, open_alert, open_alerts
from trapline_fleet.records import Trap
from trapline_fleet.settings import FleetAlerts
from trapline_fleet.storage.alerts import ALERTS_KEPT, sql_in, sql_on
from trapline_fleet.storage.database import Database
from trapline_fleet.storage.days import tallies_since
from trapline_fleet.storage.queries import Tallies
from trapline_fleet.storage.traps import read_traps
from trapline_fleet.views.days import date_at, days_of
from trapline_fleet.views.limits import limits_of

# Followed by the limit's key. It differs from a trap's own, so that neither clears the other.
OVER_FLEET_LIMIT = f"{OVER_LIMIT}:fleet:"


def watch_limits(database: Database, alerts: FleetAlerts, now: float) -> None:
    """Raise an alert for each trap that has reached a limit, and clear it when well under."""
    over, near = {}, set()
    with database.reading() as connection:
        raised = {key for key in open_alerts(sql_on(connection)) if OVER_FLEET_LIMIT in key[1]}
        # A day more, for traps to the west.
        since = datetime.fromtimestamp(now, timezone.utc).date() - timedelta(days=7)
        traps = read_traps(connection) if alerts != FleetAlerts() else {}
        tallies = tallies_since(connection, traps, since) if traps else {}
    for trap_id, trap in traps.items():
        for key, limit in _watched_here(alerts, trap).items():
            label, condition = limited_species(key), OVER_FLEET_LIMIT + key
            number = _caught(trap, tallies[trap_id], label, now)
            if number >= WELL_UNDER * limit:
                near.add((trap_id, condition))
            if number >= limit and (trap_id, condition) not in raised:
                over[trap_id, condition] = limit_detail(label, number, "7 days", limit)
    if over or raised - near:
        with sql_in(database.writing) as sql:
            for (trap_id, condition), detail in over.items():
                open_alert(sql, Raising(trap_id, condition, detail, now), ALERTS_KEPT)
            for trap_id, condition in raised - near:
                close_alert(sql, trap_id, condition, now)


def _watched_here(alerts: FleetAlerts, trap: Trap) -> dict[str, int]:
    own = (trap.health and trap.health.per_week) or {}
    limits = {} if trap.retired else limits_of(alerts, trap.site)
    return {key: limit for key, limit in limits.items() if key not in own}


def _caught(trap: Trap, tallies: Tallies, label: str | None, now: float) -> int:
    """Count the catches of today and the six days before."""
    today = date_at(trap, now)
    days = days_of(trap, tallies, dates_between(today - timedelta(days=6), today), now)
    return sum((day.total() if label is None else day.number(label)) or 0 for day in days)
