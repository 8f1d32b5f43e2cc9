"""The day's service list: which traps need someone, and why."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from functools import lru_cache
from typing import NamedTuple
from zoneinfo import ZoneInfo

import sqlalchemy as sa

from trapline.alerts.remedies import BLINDNESS, SYMPTOMS
from trapline.messages.conditions import CAMERA_BLIND, CARD_FULL, SOURCE_LOST
from trapline.reports.days import dates_between
from trapline_fleet.records import Trap
from trapline_fleet.settings import ServiceConfig
from trapline_fleet.storage.traps import read_traps
from trapline_fleet.views.days import Recent, days_of, read_days
from trapline_fleet.views.rising import EARLIER_DAYS, RECENT_DAYS, rise_of

# Most urgent first.
KINDS = ("silent", "blind", "blurred", "clash", "full", "rising", "alert", "incomplete")
_HOUR_S = 3600
# No night is this long, and no daily photo this late.
_NIGHT_S, _OVERDUE_S = 20 * _HOUR_S, 30 * _HOUR_S
_SPAN = timedelta(days=EARLIER_DAYS + RECENT_DAYS - 1)
_dates = lru_cache(maxsize=8)(dates_between)


class Need(NamedTuple):
    kind: str
    detail: str


class TrapNeeds(NamedTuple):
    trap_id: str
    trap: Trap
    needs: list[Need]


def service_list(
    connection: sa.Connection, config: ServiceConfig, now: float, only: str | None = None
) -> list[TrapNeeds]:
    """List every trap with its needs, the most urgent first."""
    # A day more, for traps to the west.
    since = datetime.fromtimestamp(now, ZoneInfo("UTC")).date() - _SPAN - timedelta(days=1)
    traps = read_traps(connection, only)
    tallies = read_days(connection, traps, since)
    listed = [
        TrapNeeds(
            trap_id, trap, [] if trap.retired else _needs(trap, tallies[trap_id], config, now)
        )
        for trap_id, trap in traps.items()
    ]
    return sorted(
        listed,
        key=lambda one: KINDS.index(one.needs[0].kind) if one.needs else 99 + one.trap.retired,
    )


def roles_of(trap: Trap) -> dict[str, str]:
    return (trap.health.roles if trap.health else None) or {}


def ago(time: float | None, now: float) -> str:
    if time is None:
        return "at an unknown time"
    minutes = round(max(0, now - time) / 60)
    if minutes < 120:
        return f"{minutes} min ago" if minutes else "just now"
    return f"{minutes // 60} h ago" if minutes < 48 * 60 else f"{minutes // (24 * 60)} days ago"


def _needs(trap: Trap, tallies: Recent, config: ServiceConfig, now: float) -> list[Need]:
    alerts = _alerts(trap)
    needs = []
    if silence := _silence(trap, config, now):
        needs.append(Need("silent", silence))
    if blindness := _blindness(trap, SOURCE_LOST in alerts, bool(silence), now):
        needs.append(blindness)
    # Either it has just been said, or it is night.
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
    return needs


def _alerts(trap: Trap) -> dict[str, str | None]:
    """Return the raised alerts with their details, from the health and any newer messages."""
    conditions, health = trap.store.conditions, trap.health
    raised = {name for name, one in conditions.items() if one.is_raised}
    present: dict[str, str | None] = {}
    if health and health.alerts is not None and health.store_id == trap.store_id:
        newer = {name for name, one in conditions.items() if one.seq > (health.last_seq or 0)}
        raised = (raised & newer) | (set(health.alerts) - newer)
        present = {k: text for k, text in (health.alert_details or {}).items() if k not in newer}
    details = {name: one.detail for name, one in conditions.items()} | present
    return {name: details.get(name) for name in sorted(raised)}


def _silence(trap: Trap, config: ServiceConfig, now: float) -> str | None:
    heard = f"last heard {ago(trap.heard, now)}"
    if trap.health and trap.health.state == "failed":
        return f"it has failed ({trap.health.cause}); {heard}"
    if trap.status in ("offline", "stopped"):
        return f"{trap.status}; {heard}"
    is_quiet = trap.heard is None or now - trap.heard > config.silent_after_h * _HOUR_S
    return f"{heard}; check its power and network" if is_quiet else None


def _blindness(trap: Trap, is_lost: bool, is_silent: bool, now: float) -> Need | None:
    store, health = trap.store, trap.health
    frame, usable = store.last_frame, store.last_usable
    if is_lost or (health and health.camera == "lost"):
        return Need("blind", "the camera gives no picture; check its cable")
    if frame and frame.quality != "ok":
        seen = usable.time if usable else None
        is_night = frame.quality == "dark" and seen and (frame.time or now) - seen < _NIGHT_S
        if not is_night:
            remedy = BLINDNESS.get(frame.quality, "check the camera")
            symptom = SYMPTOMS.get(frame.quality, f"is {frame.quality}")
            since = f"last usable {ago(seen, now)}" if usable else "none has been usable"
            kind = "blurred" if frame.quality in ("blurred", "fogged") else "blind"
            return Need(kind, f"its last photo {symptom}; {remedy} ({since})")
    if is_silent:
        return None
    if frame is None:
        return Need("blind", "no photo has been counted yet")
    is_on_schedule = health and health.next_capture and health.next_capture.timestamp() > now
    if frame.time and now - frame.time > _OVERDUE_S and not is_on_schedule:
        return Need("blind", f"its last photo was {ago(frame.time, now)}")
    return None


def _rises(trap: Trap, recent: Recent, config: ServiceConfig, now: float) -> Iterator[Need]:
    local = datetime.fromtimestamp(now, ZoneInfo(trap.timezone))
    dates = _dates(local.date() - _SPAN, local.date())
    days = days_of(trap, recent.tallies, dates, now, before=recent.before)
    today_share, roles = (local.hour + local.minute / 60) / 24, roles_of(trap)
    for label in (*sorted(one for one in trap.labels if roles.get(one) != "beneficial"), None):
        if rise := rise_of(days, label, today_share, config.rising_factor):
            name = label or "insects not named"
            yield Need("rising", f"{name}: {rise.now:,.1f} a day, from {rise.before:,.1f}")
