"""Each trap's status, from what its messages have told, by the rule of the trap's own page."""

from collections.abc import Mapping
from zoneinfo import ZoneInfo

import sqlalchemy as sa

from trapline.alerts.status import MEMORY_S, Contact, Outage, Signs, Status, status_of
from trapline.config import Hours
from trapline.messages.conditions import CAMERA_BLIND, SOURCE_LOST
from trapline_fleet.records import Trap
from trapline_fleet.settings import ServiceConfig
from trapline_fleet.storage.listening import has_listened, last_outage

# After an outage, traps have this long to connect again and report.
_GRACE_S = 300


def statuses(
    connection: sa.Connection, config: ServiceConfig, now: float, traps: Mapping[str, Trap]
) -> dict[str, Status]:
    outage = last_outage(connection, now)
    if outage and now > (outage.ended or now) + min(_GRACE_S, config.silent_after_s):
        outage = None
    return {
        trap_id: status_of(signs_of(trap, _contact(trap, config, outage)), now)
        for trap_id, trap in traps.items()
    }


def outage_notice(connection: sa.Connection, now: float) -> str | None:
    """Return a sentence that says so, if no collector hears the broker."""
    if not has_listened(connection):
        return "The collector has not reached the broker, so no camera trap is up to date."
    if (outage := last_outage(connection, now)) and outage.ended is None:
        said = f"The collector last reached the broker {ago(outage.began, now)}"
        return f"{said} and is now cut off, so no camera trap is up to date."
    return None


def sentence_of(status: Status, now: float) -> str:
    """Put a status into words, without its kind."""
    since = "last heard" if status.kind == "silent" else "last usable photo"
    since = f"{since} {ago(status.since, now)}" if status.since or status.kind == "silent" else ""
    return "; ".join(filter(None, (status.detail, since, status.remedy)))


def ago(time: float | None, now: float) -> str:
    if time is None:
        return "at an unknown time"
    minutes = round(max(0, now - time) / 60)
    if minutes < 120:
        return f"{minutes} min ago" if minutes else "just now"
    return f"{minutes // 60} h ago" if minutes < 48 * 60 else f"{minutes // (24 * 60)} days ago"


def alerts_of(trap: Trap) -> dict[str, str | None]:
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


def signs_of(trap: Trap, contact: Contact | None = None) -> Signs:
    store, health, alerts = trap.store, trap.health, alerts_of(trap)
    frame, seen = store.last_frame, store.last_usable.time if store.last_usable else None
    times = _frame_times(trap)
    is_lost, blind_since = SOURCE_LOST in alerts or (health and health.camera == "lost"), None
    if CAMERA_BLIND in alerts and times:
        alert = store.conditions.get(CAMERA_BLIND)
        blind_since = alert.time if alert and alert.is_raised and alert.time else times[-1]
    return Signs(
        ZoneInfo(trap.timezone),
        quality=frame.quality if frame else None,
        times=times,
        is_clock_trusted=bool(frame and frame.time),
        first_usable=store.watched[0] if store.watched else None,
        last_usable=seen,
        lit_hours={hour for hour, time in store.lit.items() if time > (seen or 0) - MEMORY_S},
        blind_since=blind_since,
        source_trouble=(alerts.get(SOURCE_LOST) or "") if is_lost else None,
        interval_s=_interval_s(trap, times),
        hours=Hours(*health.active_minutes) if health and health.active_minutes else None,
        contact=contact,
    )


def _frame_times(trap: Trap) -> list[float]:
    store, health = trap.store, trap.health
    if store.last_frame and store.last_frame.time:
        # A record of release 0.4.0 has only the last.
        return [time for _, time in store.latest] or [store.last_frame.time]
    if health and health.last_frame and trap.heard:
        # A wrong clock still tells how long ago it was.
        return [trap.heard - health.time.timestamp() + health.last_frame.timestamp()]
    return []


def _interval_s(trap: Trap, times: list[float]) -> float | None:
    if not ((health := trap.health) and health.next_capture and times):
        return None
    # Release 0.4.0 tells only when its next capture is.
    return health.interval_s or max(1, health.next_capture.timestamp() - times[-1])


def _contact(trap: Trap, config: ServiceConfig, outage: Outage | None) -> Contact:
    failure = trap.health if trap.health and trap.health.state == "failed" else None
    state, cause = ("failed", failure.cause) if failure else (trap.status, None)
    return Contact(trap.heard, state, cause, config.silent_after_s, outage)
