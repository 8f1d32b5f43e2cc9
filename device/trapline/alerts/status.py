"""Whether a trap is working: the one rule of its own page, the fleet and their notifications."""

from collections.abc import Container, Sequence
from datetime import datetime, tzinfo
from itertools import pairwise
from statistics import median_low
from typing import NamedTuple

from trapline import clock
from trapline.alerts.remedies import BLINDNESS, REMEDIES, SYMPTOMS, TITLES
from trapline.config import Hours
from trapline.messages.conditions import CAMERA_BLIND, SOURCE_LOST

HOUR_S = 3600
# How many of the latest frames show a source's rhythm, and for how long its hours are remembered.
RHYTHM_FRAMES, MEMORY_S = 6, 72 * HOUR_S
# No night is this long.
_NIGHT_S = 20 * HOUR_S
# A camera is prompt, but files may be copied in batches.
_CAMERA_SLACK_S, _FOLDER_SLACK_S = 600, 2 * HOUR_S
# These local hours have daylight in any season, wherever there are crops.
_DAYTIME = range(10, 15)
# A running trap reports each minute.
_LAST_WORDS_S = 180
# What a camera shows at night, without a lamp or with an infrared one.
_UNLIT = ("dark", "no_colour")
_FAILED_LIGHT = "check the lamp and its power, and that nothing covers the lens"


class Outage(NamedTuple):
    """A time in which no collector heard the broker."""

    began: float
    # None while it lasts.
    ended: float | None


class Contact(NamedTuple):
    """How a collector hears from a trap."""

    heard: float | None
    # "offline", "stopped" or "failed" if the trap or its will has said so.
    state: str | None
    cause: str | None
    silent_after_s: float
    # One that lasts, or is so recent that traps may still be finding their way back.
    outage: Outage | None


class Signs(NamedTuple):
    """What is known of a trap. Times are in seconds since 1970, and None if they are not known."""

    zone: tzinfo
    # Of the last frame; None if there has been none.
    quality: str | None
    # Of the latest frames, in order. The last frame's is last.
    times: Sequence[float]
    is_clock_trusted: bool
    first_usable: float | None
    last_usable: float | None
    # The hours of the UTC day in which it saw, within `MEMORY_S` of its last usable frame.
    lit_hours: Container[int]
    # When `camera_blind` was raised, if it is.
    blind_since: float | None
    # Why the source gives no picture, which may be empty. None if it gives one.
    source_trouble: str | None
    # Of a live camera.
    interval_s: float | None = None
    is_loading: bool = False
    # Those in which a live camera is set to take photos. None is all day.
    hours: Hours | None = None
    # None on the trap itself.
    contact: Contact | None = None


class Status(NamedTuple):
    # "working", "resting" or "unknown", or a fault: "silent", "blind" or "blurred".
    kind: str
    title: str
    detail: str = ""
    remedy: str = ""
    # When a silent trap was last heard. For any other, the time of its last usable photo.
    since: float | None = None

    @property
    def is_fault(self) -> bool:
        return self.kind in ("silent", "blind", "blurred")


def status_of(signs: Signs, now: float) -> Status:
    """Decide a trap's status. It is not blamed for a time in which nobody listened."""
    contact = signs.contact
    status = (contact and _silence(contact, now)) or _sight(signs, now)
    if not (contact and (outage := contact.outage)):
        return status
    heard = contact.heard or 0
    if outage.ended and (heard >= outage.ended or not status.is_fault):
        return status
    # A broker that stops sends every trap's will.
    if contact.state == "offline" and heard > outage.began - _LAST_WORDS_S:
        contact = contact._replace(state=None)
    earlier = _silence(contact, outage.began) or _sight(signs, outage.began)
    if earlier.is_fault:
        return earlier
    detail = "the collector has been cut off from the broker"
    return Status("unknown", "The trap cannot be heard", detail, since=signs.last_usable)


def _silence(contact: Contact, now: float) -> Status | None:
    remedy = "check its power and network"
    if contact.state == "failed":
        detail, remedy = f"it has failed ({contact.cause})", ""
    elif contact.state == "stopped":
        detail, remedy = "it was stopped", ""
    elif contact.state == "offline":
        detail = "it is offline"
    elif contact.heard is None or now - contact.heard > contact.silent_after_s:
        detail = "it sends nothing"
    else:
        return None
    return Status("silent", "The trap is silent", detail, remedy, contact.heard)


def _sight(signs: Signs, now: float) -> Status:
    def status(kind: str, title: str, detail: str = "", remedy: str = "") -> Status:
        return Status(kind, title, detail, remedy, signs.last_usable)

    quality, due = signs.quality, _next_due(signs)
    if (cause := signs.source_trouble) is not None:
        detail = "the camera gives no picture" + (f" ({cause})" if cause else "")
        return status("blind", TITLES[SOURCE_LOST], detail, REMEDIES[SOURCE_LOST])
    if signs.is_loading:
        return status("resting", "The model is loading", "nothing is counted yet")
    if quality is None:
        return status("blind", "No photo yet", "no photo has been counted yet")
    if due and now > due and _is_overdue(signs, due, now):
        remedy = "check the camera" if signs.interval_s else "check what fills the source folder"
        return status("blind", "No new photos", "photos have stopped coming", remedy)
    if quality != "ok":
        detail = f"the last photo {SYMPTOMS.get(quality, f'is {quality}')}"
        if quality in _UNLIT and _is_night(signs):
            return status("resting", "It is dark", f"{detail}; what lands now is counted later")
        remedy = BLINDNESS.get(quality, "check the camera")
        remedy = _FAILED_LIGHT if quality == "dark" and signs.last_usable else remedy
        kind = "blurred" if quality in ("blurred", "fogged") else "blind"
        return status(kind, TITLES[CAMERA_BLIND], detail, remedy)
    if due and now > due:
        return status("resting", "Waiting for the next photo", "what lands now is counted later")
    return status("working", "The trap is working")


def _next_due(signs: Signs) -> float | None:
    """Return the time after which the last photo is no longer recent."""
    if not signs.times:
        return None
    waits = [abs(later - earlier) for earlier, later in pairwise(signs.times)]
    wait_s = signs.interval_s or median_low(waits or [0])
    slack_s = _CAMERA_SLACK_S if signs.interval_s else _FOLDER_SLACK_S
    return signs.times[-1] + min(max(2.5 * wait_s, wait_s + slack_s), wait_s + 6 * HOUR_S)


def _is_overdue(signs: Signs, due: float, now: float) -> bool:
    """Return whether a pause is longer than a source that is off at night would make."""
    last = signs.times[-1]
    if now - last > clock.LONGEST_WAIT.total_seconds():
        return True
    # Until a folder has shown a whole day's hours, daytime stands in for them.
    is_new = not signs.interval_s and len(signs.times) > 1
    is_new = is_new and last - (signs.first_usable or last) < _NIGHT_S
    return _should_see(signs, due, now, by_day=is_new)


def _is_night(signs: Signs) -> bool:
    """Return whether the darkness of the last frame is no fault, or not yet known to be one."""
    if not (signs.times and signs.last_usable) or signs.times[-1] - signs.last_usable >= _NIGHT_S:
        return False
    if signs.blind_since is None:
        return True
    began = max(signs.blind_since, signs.last_usable)
    return signs.is_clock_trusted and not _should_see(signs, began, signs.times[-1], by_day=True)


def _is_set_to_rest(signs: Signs, time: float) -> bool:
    """Return whether `camera.hours` keeps the camera off, or has only just let it start."""
    times = (datetime.fromtimestamp(one, signs.zone) for one in (time - _CAMERA_SLACK_S, time))
    return signs.hours is not None and not all(map(signs.hours.contain, times))


def _should_see(signs: Signs, start: float, end: float, by_day: bool) -> bool:
    """Return whether a span has an hour in which this camera usually sees, or one of daytime."""
    for time in (*range(round(start), round(end), HOUR_S), round(end)):
        if _is_set_to_rest(signs, time):
            continue
        # With the hours around it, since dawn and dusk move with the weather.
        if all((time // HOUR_S + step) % 24 in signs.lit_hours for step in range(-2, 3)):
            return True
        if by_day and datetime.fromtimestamp(time, signs.zone).hour in _DAYTIME:
            return True
    return False
