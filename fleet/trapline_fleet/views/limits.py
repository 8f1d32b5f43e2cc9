"""Which weekly limits hold for a trap."""

from collections.abc import Mapping

from trapline_fleet.settings import FleetAlerts
from trapline_fleet.views.names import site_key


def limits_of(
    alerts: FleetAlerts, site: str | None, own: Mapping[str, int] | None = None
) -> dict[str, int]:
    """Return a trap's limits. Its own come before its site's, and those before the fleet's."""
    limits = dict(alerts.per_week)
    for name, of_site in alerts.sites.items():
        if site_key(name) == site_key(site):
            limits |= of_site.per_week
    return limits | dict(own or {})
