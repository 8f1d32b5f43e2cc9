"""The day's service list: which traps need someone, and why."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from functools import lru_cache
from typing import NamedTuple
from zoneinfo import ZoneInfo

import sqlalchemy as sa

from trapline.alerts.status import Status, status_of
from trapline.messages.conditions import CAMERA_BLIND, CARD_FULL, SOURCE_LOST
from trapline.reports.days import dates_between
from trapline_fleet.records import Trap
from trapline_fleet.settings import ServiceConfig
from trapline_fleet.views.days import Recent, days_of, read_days
from trapline_fleet.views.rising import EARLIER_DAYS, RECENT_DAYS, rise_of
from trapline_fleet.views.status import alerts_of, sentence_of, signs_of, statuses

# Most urgent first.
KINDS = ("silent", "blind", "blurred", "clash", "full", "rising", "alert", "incomplete", "unknown")
_SPAN = timedelta(days=EARLIER_DAYS + RECENT_DAYS - 1)
_dates = lru_cache(maxsize=8)(dates_between)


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
    """List every trap with its needs, the most urgent first."""
    # A day more, for traps to the west.
    since = datetime.fromtimestamp(now, ZoneInfo("UTC")).date() - _SPAN - timedelta(days=1)
    found = statuses(connection, config, now, only)
    tallies = read_days(connection, {id_: trap for id_, (trap, _) in found.items()}, since)
    listed = []
    for trap_id, (trap, status) in found.items():
        needs = [] if trap.retired else _needs(trap, status, tallies[trap_id], config, now)
        listed.append(TrapNeeds(trap_id, trap, needs, status))
    return sorted(
        listed,
        key=lambda one: KINDS.index(one.needs[0].kind) if one.needs else 99 + one.trap.retired,
    )


def roles_of(trap: Trap) -> dict[str, str]:
    return (trap.health.roles if trap.health else None) or {}


def _needs(
    trap: Trap, status: Status, tallies: Recent, config: ServiceConfig, now: float
) -> list[Need]:
    alerts = alerts_of(trap)
    needs = [_need_of(status, now)] if status.is_fault else []
    if status.kind == "silent" and trap.store.last_frame:
        # Whoever goes there should also know what was wrong when it was last heard.
        earlier = status_of(signs_of(trap), trap.heard or 0)
        needs += [_need_of(earlier, now)] if earlier.is_fault else []
    # The status has taken these into account.
    for said in (SOURCE_LOST, CAMERA_BLIND):
        alerts.pop(said, None)
    if any(now - end < _SPAN.total_seconds() for _, end in trap.clashes()):
        cause = "two traps have this ID, or its photos were counted again"
        needs.append(Need("clash", f"{cause}; those days have no numbers. Give each its own ID"))
    if CARD_FULL in alerts:
        needs.append(Need("full", alerts.pop(CARD_FULL) or "the card is full; change it"))
    needs += _rises(trap, tallies, config, now)
    needs += [Need("alert", detail or name.replace("_", " ")) for name, detail in alerts.items()]
    if missing := sum(gap.last - gap.first + 1 for gap in trap.store.wanted()):
        needs.append(Need("incomplete", f"asking again for {missing:,} of its messages"))
    if status.kind == "unknown":
        needs.append(_need_of(status, now))
    return needs


def _need_of(status: Status, now: float) -> Need:
    return Need(status.kind, sentence_of(status, now))


def _rises(trap: Trap, recent: Recent, config: ServiceConfig, now: float) -> Iterator[Need]:
    local = datetime.fromtimestamp(now, ZoneInfo(trap.timezone))
    dates = _dates(local.date() - _SPAN, local.date())
    days = days_of(trap, recent.tallies, dates, now, before=recent.before)
    today_share, roles = (local.hour + local.minute / 60) / 24, roles_of(trap)
    for label in (*sorted(one for one in trap.labels if roles.get(one) != "beneficial"), None):
        if rise := rise_of(days, label, today_share, config.rising_factor):
            name = label or "insects not named"
            yield Need("rising", f"{name}: {rise.now:,.1f} a day, from {rise.before:,.1f}")
