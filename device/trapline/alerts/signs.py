"""Read from a trap's own store what decides its status."""

from datetime import datetime, timedelta, tzinfo

from sqlite_utils import Database

from trapline import clock
from trapline.alerts.status import HOUR_S, MEMORY_S, RHYTHM_FRAMES, Signs
from trapline.config import Hours
from trapline.messages.conditions import CAMERA_BLIND, SOURCE_LOST
from trapline.store.frames import first_look, has_usable, last_frames, last_usable
from trapline.store.notices import raised_alerts


def signs_of(
    db: Database,
    zone: tzinfo,
    interval_s: float | None = None,
    is_loading: bool = False,
    hours: Hours | None = None,
) -> Signs:
    """Gather the signs. `interval_s` is a live camera's, and None for a source of files."""
    frames, usable, first = last_frames(db, RHYTHM_FRAMES), last_usable(db), first_look(db)
    alerts = raised_alerts(db)
    raised = {condition: clock.parse(time) for condition, _, time in alerts}
    details = {condition: detail or "" for condition, detail, _ in alerts}
    seen = clock.parse(usable.time) if usable else None
    return Signs(
        zone,
        quality=frames[0].quality if frames else None,
        times=[clock.parse(frame.time).timestamp() for frame in reversed(frames)],
        is_clock_trusted=bool(frames and frames[0].clock_trusted),
        first_usable=first.timestamp() if first else None,
        last_usable=seen.timestamp() if seen else None,
        lit_hours=_lit_hours(db, seen) if seen else (),
        blind_since=raised[CAMERA_BLIND].timestamp() if CAMERA_BLIND in raised else None,
        source_trouble=details.get(SOURCE_LOST),
        interval_s=interval_s,
        is_loading=is_loading,
        hours=hours,
    )


def _lit_hours(db: Database, seen: datetime) -> set[int]:
    """Look each hour up, which costs the same however many frames it has."""
    hour, lit = timedelta(hours=1), set()
    for back in range(MEMORY_S // HOUR_S):
        start = seen.replace(minute=0, second=0, microsecond=0) - back * hour
        if start.hour not in lit and has_usable(db, *map(clock.rfc3339, (start, start + hour))):
            lit.add(start.hour)
    return lit
