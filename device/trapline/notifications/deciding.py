"""Which alerts are worth a notification, and when."""

import time

from trapline.alerts.status import Signs, Status, status_of
from trapline.messages import conditions
from trapline.store.deliveries import Held, times_told, withhold
from trapline.store.past_alerts import Sql

_MINUTE_S, _HOUR_S = 60, 3600
# These often pass by themselves, so they are told only once they have lasted this long.
_MUST_LAST_S = {
    # A camera is tried again after 30 s.
    conditions.SOURCE_LOST: 45,
    # A board without a clock battery is wrong from each start until the network sets it.
    conditions.CLOCK_WRONG: 15 * _MINUTE_S,
    conditions.PHOTO_SKIPPED: 30 * _MINUTE_S,
}
# A condition that has been told this often in a day comes and goes, and now must last this long.
_TOLD_A_DAY, _FLAPPING_MUST_LAST_S = 2, 3 * _HOUR_S
# The detail of `camera_blind` ends in the quality of the frame that raised it.
_BEGAN_UNLIT = ("(dark)", "(no_colour)")


def blindness_of(alert: Held, signs: Signs) -> Status | None:
    """Return what is wrong with a blind camera, or None while it may be an ordinary night.

    It is judged at its last photo, which in a backlog is an old one.
    """
    if signs.quality in (None, "ok"):
        return None
    signs = signs._replace(source_trouble=None)
    now = signs.times[-1] if signs.times else alert.raised
    # Dusk and dawn give blurred and fogged photos, so a night is known by its hours alone.
    knows_its_hours = now - (signs.first_usable or now) >= 24 * _HOUR_S
    if knows_its_hours or (alert.detail or "").endswith(_BEGAN_UNLIT):
        # A trap that is started at night has not seen yet.
        as_dark = signs._replace(quality="dark", last_usable=signs.last_usable or alert.raised)
        if not status_of(as_dark, now).is_fault:
            return None
    status = status_of(signs, now)
    return status if status.is_fault else None


def is_due(sql: Sql, alert: Held, is_last_chance: bool = False) -> bool:
    """Return whether to tell of an alert now. One that passed too soon is withheld for good.

    At the `is_last_chance`, the program is about to end, and cannot wait to see what lasts.
    """
    must_last_s = 0 if is_last_chance else _MUST_LAST_S.get(alert.condition, 0)
    if is_flapping := times_told(sql, alert, 24 * _HOUR_S) >= _TOLD_A_DAY:
        must_last_s = _FLAPPING_MUST_LAST_S
    if alert.cleared is None:
        # A clock that was set back must not make it wait for days.
        return abs(time.time() - alert.stored) >= must_last_s
    if is_flapping:
        withhold(sql, alert.id, "it had been sent twice that day, and passed again")
    elif alert.condition == conditions.CAMERA_BLIND:
        withhold(sql, alert.id, "it was an ordinary night, or soon passed")
    elif alert.condition in _MUST_LAST_S:
        withhold(sql, alert.id, "it soon passed")
    else:
        return True
    return False
