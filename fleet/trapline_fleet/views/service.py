"""The day's service list: which traps need someone, and why."""

from collections.abc import Iterator, Mapping
from datetime import timedelta
from typing import NamedTuple

import sqlalchemy as sa

from trapline.alerts.status import Status, status_of
from trapline.config.alerts import ALL
from trapline.messages.conditions import CAMERA_BLIND, CARD_FULL, SOURCE_LOST
from trapline_fleet.plain.times import date_at
from trapline_fleet.records import Trap
from trapline_fleet.settings import ServiceConfig
from trapline_fleet.storage.tables import fleet_zone
from trapline_fleet.storage.traps import read_traps
from trapline_fleet.views.names import natural_key
from trapline_fleet.views.status import alerts_of, sentence_of, signs_of, statuses
from trapline_fleet.views.weeks.calendar import Weeks
from trapline_fleet.views.weeks.figures import History, label_of
from trapline_fleet.views.weeks.histories import Histories

# Most urgent first.
KINDS = ("silent", "blind", "blurred", "clash", "full", "rising", "alert", "incomplete", "unknown")
_CLASH_LISTED_FOR = timedelta(days=9)


class Need(NamedTuple):
    kind: str
    detail: str


class TrapNeeds(NamedTuple):
    trap_id: str
    trap: Trap
    needs: list[Need]
    status: Status


def service_list(
    connection: sa.Connection, config: ServiceConfig, now: float, only: str | None = None
) -> list[TrapNeeds]:
    """Count the weeks of every trap, or of one, and list their needs."""
    traps, present = read_traps(connection, only), present_weeks(connection, now)
    counted = Histories(config.rising_factor).of_traps(connection, traps, present, now)
    return with_needs(connection, config, now, traps, counted.by_id)


def present_weeks(connection: sa.Connection, now: float) -> Weeks:
    return Weeks(date_at(now, fleet_zone(connection)))


def with_needs(
    connection: sa.Connection,
    config: ServiceConfig,
    now: float,
    traps: Mapping[str, Trap],
    histories: Mapping[str, History],
) -> list[TrapNeeds]:
    """List traps with their needs, the most urgent first. Without a history, none is rising."""
    found, listed = statuses(connection, config, now, traps), []
    for trap_id in sorted(traps, key=natural_key):
        trap, status = traps[trap_id], found[trap_id]
        needs = [] if trap.retired else _needs(trap, status, histories.get(trap_id), now)
        listed.append(TrapNeeds(trap_id, trap, needs, status))
    return sorted(
        listed,
        key=lambda one: KINDS.index(one.needs[0].kind) if one.needs else 99 + one.trap.retired,
    )


def roles_of(trap: Trap) -> dict[str, str]:
    return (trap.health.roles if trap.health else None) or {}


def _needs(trap: Trap, status: Status, history: History | None, now: float) -> list[Need]:
    alerts = alerts_of(trap)
    needs = [_need_of(status, now)] if status.is_fault else []
    if status.kind == "silent" and trap.store.last_frame:
        # Whoever goes there should also know what was wrong when it was last heard.
        earlier = status_of(signs_of(trap), trap.heard or 0)
        needs += [_need_of(earlier, now)] if earlier.is_fault else []
    # The status has taken these into account.
    for said in (SOURCE_LOST, CAMERA_BLIND):
        alerts.pop(said, None)
    if any(now - end < _CLASH_LISTED_FOR.total_seconds() for _, end in trap.clashes()):
        cause = "two traps have this ID, or its photos were counted again"
        needs.append(Need("clash", f"{cause}; those days have no numbers. Give each its own ID"))
    if CARD_FULL in alerts:
        needs.append(Need("full", alerts.pop(CARD_FULL) or "the card is full; change it"))
    needs += _rises(trap, history) if history else ()
    needs += [Need("alert", detail or name.replace("_", " ")) for name, detail in alerts.items()]
    if missing := sum(gap.last - gap.first + 1 for gap in trap.store.wanted()):
        needs.append(Need("incomplete", f"asking again for {missing:,} of its messages"))
    if status.kind == "unknown":
        needs.append(_need_of(status, now))
    return needs


def _need_of(status: Status, now: float) -> Need:
    return Need(status.kind, sentence_of(status, now))


def _rises(trap: Trap, history: History) -> Iterator[Need]:
    """Yield a need for each species that rises but is no beneficial, and for the unnamed."""
    for subject, series in history.by_subject.items():
        if (rise := series.rise) and subject != ALL:
            label = label_of(subject)
            if roles_of(trap).get(label or "") != "beneficial":
                name = label or "insects not named"
                yield Need("rising", f"{name}: {rise.now:,.1f} a day, from {rise.before:,.1f}")
