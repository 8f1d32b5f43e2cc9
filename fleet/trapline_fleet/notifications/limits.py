"""Watch the weekly limits in the collector's settings. A trap watches its own."""

from datetime import datetime, timezone

from trapline.alerts.limits import DAY, WEEK, highest, limit_detail
from trapline.config.alerts import limited_species
from trapline.ledger.alerts import WELL_UNDER
from trapline.messages.conditions import OVER_LIMIT
from trapline.reports.days import DayCount, dates_between
from trapline.store.past_alerts import Raising, close_alert, open_alert, open_alerts
from trapline_fleet.records import Trap
from trapline_fleet.settings import FleetAlerts
from trapline_fleet.storage.alerts import ALERTS_KEPT, sql_in, sql_on
from trapline_fleet.storage.database import Database
from trapline_fleet.storage.traps import read_traps
from trapline_fleet.views.days import Recent, date_at, days_of, read_days
from trapline_fleet.views.limits import limits_of
from trapline_fleet.views.weeks.cameras import watched_in
from trapline_fleet.views.weeks.figures import found_in

# Followed by the limit's key. It differs from a trap's own, so that neither clears the other.
OVER_FLEET_LIMIT = f"{OVER_LIMIT}:fleet:"


def watch_limits(database: Database, alerts: FleetAlerts, now: float) -> None:
    """Raise an alert for each trap that has reached a limit, and clear it when well under."""
    over, kept = {}, set()
    with database.reading() as connection:
        raised = {key for key in open_alerts(sql_on(connection)) if OVER_FLEET_LIMIT in key[1]}
        # A day more, for traps to the west.
        since = datetime.fromtimestamp(now, timezone.utc).date() - WEEK - DAY
        traps = read_traps(connection) if alerts != FleetAlerts() else {}
        traps = {id_: trap for id_, trap in traps.items() if _watched_here(alerts, trap)}
        recent = read_days(connection, traps, since) if traps else {}
    for trap_id, trap in traps.items():
        weeks, days = _periods(trap, recent[trap_id], now)
        # As on a trap, only a photo can show that the catch has fallen.
        is_blind = not any(day.hours for day in days[-2:])
        for key, limit in _watched_here(alerts, trap).items():
            label, condition = limited_species(key), OVER_FLEET_LIMIT + key
            found = highest(WEEK, *(found_in(one, watched_in(one, days), key) for one in weeks))
            if is_blind or found.within(WEEK) >= WELL_UNDER * limit:
                kept.add((trap_id, condition))
            if found.within(WEEK) >= limit and (trap_id, condition) not in raised:
                over[trap_id, condition] = limit_detail(label, found, WEEK, limit)
    if over or raised - kept:
        with sql_in(database.writing) as sql:
            for (trap_id, condition), detail in over.items():
                open_alert(sql, Raising(trap_id, condition, detail, now), ALERTS_KEPT)
            for trap_id, condition in raised - kept:
                close_alert(sql, trap_id, condition, now)


def _watched_here(alerts: FleetAlerts, trap: Trap) -> dict[str, int]:
    own = (trap.health and trap.health.per_week) or {}
    limits = {} if trap.retired else limits_of(alerts, trap.site)
    return {key: limit for key, limit in limits.items() if key not in own}


def _periods(trap: Trap, recent: Recent, now: float) -> tuple[list[DayCount], list[DayCount]]:
    """Count the table's seven days up to today and up to yesterday, and each of their days."""

    def count(dates: list[str], length: int) -> list[DayCount]:
        return days_of(trap, recent.tallies, dates, now, length, recent.before)

    today = date_at(trap, now)
    eve, *dates = dates_between(today - WEEK, today)
    return count(dates[:1], WEEK.days) + count([eve], WEEK.days), count([eve, *dates], 1)
