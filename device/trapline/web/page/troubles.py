"""Whatever else is wrong than the trap's status says, with its remedy. The gravest comes first."""

from typing import NamedTuple

from sqlite_utils import Database

from trapline.alerts.remedies import CONNECTION_REMEDY, REMEDIES, TITLES
from trapline.messages import conditions
from trapline.store.notices import raised_alerts

_GRAVE = (
    conditions.OVER_LIMIT,
    conditions.UNFAMILIAR_SURGE,
    conditions.TRAP_FAILED,
    conditions.CLOCK_WRONG,
    conditions.SPECIES_UNRELIABLE,
)
_IN_THE_STATUS = (conditions.SOURCE_LOST, conditions.CAMERA_BLIND)


class Trouble(NamedTuple):
    title: str
    is_grave: bool
    detail: str
    remedy: str
    since: str | None = None


def troubles(db: Database, outage: str | None) -> list[Trouble]:
    """List the raised alerts, and the broker's `outage` if there is one."""
    rows = raised_alerts(db)
    found = [
        Trouble(TITLES[kind], kind in _GRAVE, detail or "", REMEDIES[kind], raised)
        for kind in dict.fromkeys((*_GRAVE, *TITLES))
        for condition, detail, raised in rows
        if condition.partition(":")[0] == kind and kind not in _IN_THE_STATUS
    ]
    if outage:
        detail = f"the broker {outage}; counting goes on, and messages wait"
        found.append(Trouble("Nothing is being sent", False, detail, CONNECTION_REMEDY))
    return found
