"""Whatever is wrong, with its remedy. What makes the counts untrustworthy comes first."""

from typing import NamedTuple

from sqlite_utils import Database

from trapline import clock
from trapline.alerts.remedies import BLINDNESS, CONNECTION_REMEDY, REMEDIES
from trapline.messages import conditions
from trapline.reports.hours import LONGEST_WAIT
from trapline.service.live_state import Status
from trapline.store.frames import last_frames
from trapline.store.notices import raised_alerts

# In the order in which they are shown, and whether each is grave.
TITLES = {
    conditions.SOURCE_LOST: ("No pictures", True),
    conditions.CAMERA_BLIND: ("The camera is blind", True),
    conditions.OVER_LIMIT: ("Over your limit", True),
    conditions.UNFAMILIAR_SURGE: ("Many unfamiliar insects", True),
    conditions.TRAP_FAILED: ("The trap had stopped", True),
    conditions.CLOCK_WRONG: ("The clock is wrong", True),
    conditions.SPECIES_UNRELIABLE: ("A taught species is no longer counted", True),
    conditions.CARD_FULL: ("The card is full", False),
    conditions.CARD_OLD: ("The card is old", False),
    conditions.LIMIT_UNKNOWN: ("A limit is not watched", False),
    conditions.DISK_LOW: ("The disk is nearly full", False),
    conditions.STORE_REPLACED: ("Records were lost", False),
    conditions.PHOTO_SKIPPED: ("A photo was skipped", False),
    conditions.MODEL_FAILED: ("The new model failed", False),
    conditions.TEACHING_FAILED: ("The trap cannot learn", False),
    conditions.NOTIFY_FAILED: ("Alerts do not arrive", False),
    conditions.MESSAGE_REFUSED: ("A message was refused", False),
    conditions.CPU_FALLBACK: ("The GPU is not used", False),
}


class Trouble(NamedTuple):
    title: str
    is_grave: bool
    detail: str
    remedy: str
    since: str | None = None


def troubles(db: Database, status: Status) -> list[Trouble]:
    rows = raised_alerts(db)
    found = [
        Trouble(*TITLES[kind], detail or "", REMEDIES[kind], raised)
        for kind in TITLES
        for condition, detail, raised in rows
        if condition.partition(":")[0] == kind
    ]
    if status.outage:
        detail = f"the broker {status.outage}; counting goes on, and messages wait"
        found.append(Trouble("Nothing is being sent", False, detail, CONNECTION_REMEDY))
    if not (last := last_frames(db, 1)):
        return found
    time, quality = last[0].time, last[0].quality
    if quality != "ok":
        # It says more than the alert, and says so from the first such frame.
        title = TITLES[conditions.CAMERA_BLIND][0]
        detail = f"the last photo was {quality}, so nothing was counted"
        found = [one for one in found if one.title != title]
        found.insert(0, Trouble(title, True, detail, BLINDNESS[quality]))
    # A live camera that gives nothing raises an alert, but a folder only stays as it is.
    if status.next_capture is None and clock.now() - clock.parse(time) > LONGEST_WAIT:
        detail, remedy = "nothing has been counted since then", "check what fills the source folder"
        found.insert(0, Trouble("No new photos", True, detail, remedy, time))
    return found
