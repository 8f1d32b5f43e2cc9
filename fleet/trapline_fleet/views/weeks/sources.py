"""Gather the camera traps and the positions without a camera, each with its recent weeks."""

from collections.abc import Mapping, Sequence
from datetime import date, datetime
from typing import NamedTuple

import sqlalchemy as sa

from trapline.config.alerts import ALL, limit_key
from trapline.reports.days import NO_DATA
from trapline_fleet.plain.records import DAY_S, Position
from trapline_fleet.settings import FleetAlerts, ServiceConfig
from trapline_fleet.storage.tables import fleet_zone
from trapline_fleet.storage.traps import read_traps
from trapline_fleet.storage.visits import read_positions
from trapline_fleet.views.limits import limits_of
from trapline_fleet.views.names import natural_key, site_key
from trapline_fleet.views.service import Need, roles_of, with_needs
from trapline_fleet.views.status import ago, outage_notice
from trapline_fleet.views.weeks.calendar import Weeks, last_day_seen, usual_weeks, weeks_named
from trapline_fleet.views.weeks.figures import History, Series
from trapline_fleet.views.weeks.histories import Histories
from trapline_fleet.views.weeks.plain_cards import CURRENT_DAYS

# The need of a position whose card nobody has photographed lately.
UNREAD = "unread"


class Source(NamedTuple):
    """A trap or a position that has a row in the table."""

    id: str
    name: str
    site: str | None
    has_camera: bool
    history: History
    limits: Mapping[str, int]
    roles: Mapping[str, str]
    # Without rises, which have their own mark.
    needs: Sequence[Need]

    @property
    def troubles(self) -> list[str]:
        """Return the kinds of service that it needs."""
        if not self.needs:
            return []
        kinds = dict.fromkeys(need.kind for need in self.needs)
        # A broker's outage is no trap's fault.
        return [kind for kind in kinds if kind != "unknown"]


class Fleet(NamedTuple):
    sources: list[Source]
    # In the collector's time zone.
    time: datetime
    weeks: Weeks
    # The day of its last usable photo.
    last_seen: date | None
    # The collector's limits that hold for nothing, as a misspelt one does.
    idle_limits: list[str]
    # Why the traps' numbers may be behind.
    outage: str | None
    # How many sources lack their newest messages, and how many are not counted yet and left out.
    behind: int
    missing: int

    @property
    def has_only_old_data(self) -> bool:
        return usual_weeks(self.last_seen, self.time.date()).is_past


def read_fleet(
    connection: sa.Connection,
    config: ServiceConfig,
    alerts: FleetAlerts,
    histories: Histories,
    now: float,
    week: str | None = None,
) -> Fleet:
    """Read the weeks up to a named one. Needs are today's, so in an earlier week there are none."""
    zone, traps = fleet_zone(connection), read_traps(connection)
    time, positions = datetime.fromtimestamp(now, zone), read_positions(connection)
    last_seen = last_day_seen(traps.values(), positions, zone)
    weeks = weeks_named(week, time.date()) if week else usual_weeks(last_seen, time.date())
    of_traps = histories.of_traps(connection, traps, weeks, now)
    of_positions = histories.of_positions(connection, positions, weeks, zone, now)
    listed = [] if weeks.is_past else with_needs(connection, config, now, traps, {})
    needs, sources = {one.trap_id: one.needs for one in listed}, []
    for trap_id in needs or sorted(traps, key=natural_key):
        trap, history = traps[trap_id], of_traps.by_id.get(trap_id)
        if history and _has_a_row(trap.retired, history, weeks):
            limits = limits_of(alerts, trap.site, trap.health.per_week if trap.health else None)
            facts = history, limits, roles_of(trap), needs.get(trap_id, [])
            sources.append(Source(trap_id, trap_id, trap.site, True, *facts))
    for position in positions:
        history = of_positions.by_id.get(position.id)
        if history and _has_a_row(position.retired, history, weeks):
            its_needs = [] if weeks.is_past else _needs_of(position, now)
            facts = history, limits_of(alerts, position.site), position.roles, its_needs
            sources.append(Source(position.id, position.name, position.site, False, *facts))
    behind, missing = of_traps.behind + of_positions.behind, of_traps.missing + of_positions.missing
    idle = [] if weeks.is_past or missing else _idle_limits(alerts, sources)
    outage = outage_notice(connection, now)
    return Fleet(sources, time, weeks, last_seen, idle, outage, behind, missing)


def _has_a_row(is_retired: bool, history: History, weeks: Weeks) -> bool:
    """Return whether a source is in use or, for an earlier week, has data in the table."""
    if not weeks.is_past:
        return not is_retired
    series = history.by_subject.get(ALL, Series())
    return any(figure.status != NO_DATA for figure in (series.latest, *series.weeks))


def _needs_of(position: Position, now: float) -> list[Need]:
    if position.visited is None:
        return [Need(UNREAD, "no card has been photographed here yet")]
    if now - position.visited > CURRENT_DAYS * DAY_S:
        return [Need(UNREAD, f"its card was last photographed {ago(position.visited, now)}")]
    return []


def _idle_limits(alerts: FleetAlerts, sources: Sequence[Source]) -> list[str]:
    if not sources or not (alerts.per_week or alerts.sites):
        return []
    sites = {site_key(source.site) for source in sources}
    known = {ALL}.union(*(source.history.by_subject for source in sources))
    known.update(limit_key(label) for source in sources for label in source.roles)
    limited = {key for table in (alerts, *alerts.sites.values()) for key in table.per_week}
    return [name for name in alerts.sites if site_key(name) not in sites] + sorted(limited - known)
