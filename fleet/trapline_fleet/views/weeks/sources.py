"""Gather the camera traps and the positions without a camera, each with its recent weeks."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from typing import NamedTuple

import sqlalchemy as sa

from trapline.config.alerts import ALL, limit_key
from trapline_fleet.plain.records import DAY_S, Position
from trapline_fleet.settings import FleetAlerts, ServiceConfig
from trapline_fleet.storage.tables import fleet_zone
from trapline_fleet.storage.visits import read_positions
from trapline_fleet.views.limits import limits_of
from trapline_fleet.views.names import natural_key, site_key
from trapline_fleet.views.service import Need, roles_of, service_list
from trapline_fleet.views.status import ago, outage_notice
from trapline_fleet.views.weeks.figures import UNNAMED, History
from trapline_fleet.views.weeks.histories import Histories
from trapline_fleet.views.weeks.plain_cards import CURRENT_DAYS

# The need of a position whose card nobody has photographed lately.
UNREAD = "unread"
_ROLE_ORDER = {"pest": 0, "unspecified": 1, "beneficial": 2}


class Source(NamedTuple):
    """A trap or a position that is in use."""

    id: str
    name: str
    site: str | None
    has_camera: bool
    history: History
    limits: Mapping[str, int]
    roles: Mapping[str, str]
    needs: Sequence[Need]

    @property
    def troubles(self) -> list[str]:
        """Return the kinds of service that it needs."""
        if not self.needs:
            return []
        kinds = dict.fromkeys(need.kind for need in self.needs)
        # A rise has its own mark, and a broker's outage is no trap's fault.
        return [kind for kind in kinds if kind not in ("rising", "unknown")]


class Fleet(NamedTuple):
    sources: list[Source]
    # In the collector's time zone.
    time: datetime
    # The collector's limits that hold for nothing, as a misspelt one does.
    idle_limits: list[str]
    # Why the traps' numbers may be behind.
    outage: str | None


def read_fleet(
    connection: sa.Connection,
    config: ServiceConfig,
    alerts: FleetAlerts,
    histories: Histories,
    now: float,
) -> Fleet:
    sources = []
    for one in service_list(connection, config, now, histories=histories):
        if not (trap := one.trap).retired:
            limits = limits_of(alerts, trap.site, trap.health.per_week if trap.health else None)
            facts = one.history, limits, roles_of(trap), one.needs
            sources.append(Source(one.trap_id, one.trap_id, trap.site, True, *facts))
    positions = [position for position in read_positions(connection) if not position.retired]
    counted = histories.of_positions(connection, positions, now)
    for position in positions:
        limits = limits_of(alerts, position.site)
        facts = counted[position.id], limits, position.roles, _needs_of(position, now)
        sources.append(Source(position.id, position.name, position.site, False, *facts))
    time = datetime.fromtimestamp(now, fleet_zone(connection))
    return Fleet(sources, time, _idle_limits(alerts, sources), outage_notice(connection, now))


def subjects_in(sources: Iterable[Source]) -> dict[str, str]:
    """Map what can be shown to its role. Pests come first, and the most numerous first of those."""
    caught: Counter[str] = Counter()
    told: set[tuple[str, str]] = set()
    for source in sources:
        told.update(source.roles.items())
        for subject, series in source.history.by_subject.items():
            caught[subject] += round((series.latest.number or 0) + (series.weeks[-1].number or 0))
    # Where traps disagree, a species is a pest.
    by_concern = sorted(told, key=lambda pair: -_ROLE_ORDER.get(pair[1], 1))
    roles = {limit_key(label): role for label, role in by_concern}
    species = sorted(
        caught.keys() - {ALL, UNNAMED},
        key=lambda one: (_ROLE_ORDER.get(roles.get(one, ""), 1), -caught[one], natural_key(one)),
    )
    return {one: roles.get(one, "unspecified") for one in (*species, UNNAMED, ALL)}


def usual_subject(subjects: Mapping[str, str]) -> str:
    """Return the most numerous species that is no beneficial, or else all insects."""
    species = (one for one, role in subjects.items() if role != "beneficial" and one != UNNAMED)
    return next(species)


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
