"""Gather the camera traps and the positions without a camera, each with its recent weeks."""

from collections.abc import Mapping, Sequence
from datetime import date, datetime, tzinfo
from typing import NamedTuple

import sqlalchemy as sa

from trapline.config.alerts import ALL, limit_key
from trapline.reports.days import CATCH_UP, INCOMPLETE, NO_DATA, WHOLE
from trapline_fleet.plain.records import Position
from trapline_fleet.plain.times import date_at
from trapline_fleet.records import Trap
from trapline_fleet.settings import FleetAlerts, ServiceConfig
from trapline_fleet.storage.tables import fleet_zone
from trapline_fleet.storage.traps import read_traps
from trapline_fleet.storage.visits import read_positions
from trapline_fleet.views.limits import limits_of
from trapline_fleet.views.names import natural_key, site_key
from trapline_fleet.views.service import Need, roles_of, with_needs
from trapline_fleet.views.status import ago, outage_notice, statuses
from trapline_fleet.views.weeks.calendar import Weeks, last_day_seen, usual_weeks, weeks_named
from trapline_fleet.views.weeks.figures import History
from trapline_fleet.views.weeks.histories import Histories
from trapline_fleet.views.weeks.plain_cards import is_current

# The need of a position whose card nobody has photographed lately.
UNREAD = "unread"
# The only need in an earlier week: its figure is missing, or is of only a part of it.
UNWATCHED = "unwatched"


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
    # The IDs of the traps that are silent or cannot see today, whichever week is shown.
    down: set[str]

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
    """Read the weeks up to a named one. The needs are today's, or those of an earlier week."""
    zone, traps = fleet_zone(connection), read_traps(connection)
    time, positions = datetime.fromtimestamp(now, zone), read_positions(connection)
    last_seen = last_day_seen(traps.values(), positions, zone)
    weeks = weeks_named(week, time.date()) if week else usual_weeks(last_seen, time.date())
    of_traps = histories.of_traps(connection, traps, weeks, now)
    of_positions = histories.of_positions(connection, positions, weeks, zone, now)
    sources = []
    if weeks.is_past:
        needs: dict[str, list[Need]] = {id_: [] for id_ in sorted(traps, key=natural_key)}
        found = statuses(connection, config, now, traps)
    else:
        listed = with_needs(connection, config, now, traps, {})
        needs = {one.trap_id: one.needs for one in listed}
        found = {one.trap_id: one.status for one in listed}
    for trap_id, its_needs in needs.items():
        trap, history = traps[trap_id], of_traps.by_id.get(trap_id)
        is_due = not trap.retired and (not weeks.is_past or _had_begun(_began(trap), weeks, zone))
        if history and (is_due or _has_earlier_data(history, weeks)):
            limits = limits_of(alerts, trap.site, trap.health.per_week if trap.health else None)
            its_needs = _gaps_in(history) if weeks.is_past and is_due else its_needs
            facts = history, limits, roles_of(trap), its_needs
            sources.append(Source(trap_id, trap_id, trap.site, True, *facts))
    for position in positions:
        history = of_positions.by_id.get(position.id)
        is_due = not position.retired and (
            not weeks.is_past or _had_begun(position.visited, weeks, zone)
        )
        if history and (is_due or _has_earlier_data(history, weeks)):
            its_needs = _needs_of(position, weeks, zone, now) if is_due else []
            facts = history, limits_of(alerts, position.site), position.roles, its_needs
            sources.append(Source(position.id, position.name, position.site, False, *facts))
    behind, missing = of_traps.behind + of_positions.behind, of_traps.missing + of_positions.missing
    idle = [] if weeks.is_past or missing else _idle_limits(alerts, sources)
    outage = outage_notice(connection, now)
    down = {id_ for id_, status in found.items() if status.is_fault and not traps[id_].retired}
    return Fleet(sources, time, weeks, last_seen, idle, outage, behind, missing, down)


def _began(trap: Trap) -> float | None:
    runs = (run for store in trap.stores.values() for run in store.dated or store.held)
    return min((run.began for run in runs if run.began), default=None)


def _had_begun(time: float | None, weeks: Weeks, zone: tzinfo) -> bool:
    return time is not None and date_at(time, zone) <= weeks.last_day


def _has_earlier_data(history: History, weeks: Weeks) -> bool:
    series = history.series(ALL)
    return weeks.is_past and any(one.status != NO_DATA for one in (series.latest, *series.weeks))


def _gaps_in(history: History) -> list[Need]:
    """Return what a camera trap missed of an earlier week."""
    week = history.series(ALL).latest
    if week.status in (WHOLE, CATCH_UP):
        return []
    details = {NO_DATA: "nothing is known of that week", INCOMPLETE: "some of its catch is missing"}
    return [Need(UNWATCHED, details.get(week.status, "it saw only a part of that week"))]


def _needs_of(position: Position, weeks: Weeks, zone: tzinfo, now: float) -> list[Need]:
    if position.visited is None:
        return [Need(UNREAD, "no card has been photographed here yet")]
    if is_current(date_at(position.visited, zone), weeks):
        return []
    return [Need(UNREAD, f"its card was last photographed {ago(position.visited, now)}")]


def _idle_limits(alerts: FleetAlerts, sources: Sequence[Source]) -> list[str]:
    if not sources or not (alerts.per_week or alerts.sites):
        return []
    sites = {site_key(source.site) for source in sources}
    known = {ALL}.union(*(source.history.by_subject for source in sources))
    known.update(limit_key(label) for source in sources for label in source.roles)
    limited = {key for table in (alerts, *alerts.sites.values()) for key in table.per_week}
    return [name for name in alerts.sites if site_key(name) not in sites] + sorted(limited - known)
