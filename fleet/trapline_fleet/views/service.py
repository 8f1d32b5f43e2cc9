"""The day's service list: which traps need someone, and why."""

from collections.abc import Iterator
from datetime import timedelta
from typing import NamedTuple

import sqlalchemy as sa

from trapline.alerts.status import Status, status_of
from trapline.config.alerts import ALL
from trapline.messages.conditions import CAMERA_BLIND, CARD_FULL, SOURCE_LOST
from trapline_fleet.records import Trap
from trapline_fleet.settings import ServiceConfig
from trapline_fleet.storage.traps import read_traps
from trapline_fleet.views.names import natural_key
from trapline_fleet.views.status import alerts_of, sentence_of, signs_of, statuses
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
    history: History


def service_list(
    connection: sa.Connection,
    config: ServiceConfig,
    now: float,
    only: str | None = None,
    histories: Histories | None = None,
) -> list[TrapNeeds]:
    """List every trap with its needs, the most urgent first. Given `histories`, it is quicker."""
    traps = read_traps(connection, only)
    found = statuses(connection, config, now, traps)
    counted = (histories or Histories(config.rising_factor)).of_traps(connection, traps, now)
    listed = []
    for trap_id in sorted(found, key=natural_key):
        trap, status, history = traps[trap_id], found[trap_id], counted[trap_id]
        needs = [] if trap.retired else _needs(trap, status, history, now)
        listed.append(TrapNeeds(trap_id, trap, needs, status, history))
    return sorted(
        listed,
        key=lambda one: KINDS.index(one.needs[0].kind) if one.needs else 99 + one.trap.retired,
    )


def roles_of(trap: Trap) -> dict[str, str]:
    return (trap.health.roles if trap.health else None) or {}


def _needs(trap: Trap, status: Status, history: History, now: float) -> list[Need]:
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
    needs += _rises(trap, history)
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
