"""Whatever is wrong, with its remedy. What makes the counts untrustworthy comes first."""

from typing import NamedTuple

from sqlite_utils import Database

from trapline import clock
from trapline.ledger import alerts
from trapline.ledger.hours import LONGEST_WAIT
from trapline.service.remedies import BLINDNESS, CONNECTION_REMEDY, REMEDIES
from trapline.service.window import Status

# In the order in which they are shown, and whether each is grave.
TITLES = {
    alerts.SOURCE_LOST: ("No pictures", True),
    alerts.CAMERA_BLIND: ("The camera is blind", True),
    alerts.OVER_LIMIT: ("Over your limit", True),
    alerts.UNFAMILIAR_SURGE: ("Many unfamiliar insects", True),
    alerts.TRAP_FAILED: ("The trap had stopped", True),
    alerts.CLOCK_WRONG: ("The clock is wrong", True),
    alerts.CARD_FULL: ("The card is full", False),
    alerts.CARD_OLD: ("The card is old", False),
    alerts.LIMIT_UNKNOWN: ("A limit is not watched", False),
    alerts.DISK_LOW: ("The disk is nearly full", False),
    alerts.STORE_REPLACED: ("Records were lost", False),
    alerts.PHOTO_SKIPPED: ("A photo was skipped", False),
    alerts.MODEL_FAILED: ("The new model failed", False),
    alerts.MESSAGE_REFUSED: ("A message was refused", False),
    alerts.CPU_FALLBACK: ("The GPU is not used", False),
}


class Trouble(NamedTuple):
    title: str
    is_grave: bool
    detail: str
    remedy: str
    since: str | None = None


def troubles(db: Database, status: Status) -> list[Trouble]:
    rows = db.execute("SELECT condition, detail, raised FROM alerts ORDER BY 1").fetchall()
    found = [
        Trouble(*TITLES[kind], detail or "", REMEDIES[kind], raised)
        for kind in TITLES
        for condition, detail, raised in rows
        if condition.partition(":")[0] == kind
    ]
    if status.outage:
        detail = f"the broker {status.outage}; counting goes on, and messages wait"
        found.append(Trouble("Nothing is being sent", False, detail, CONNECTION_REMEDY))
    last = db.execute("SELECT time, quality FROM frames ORDER BY id DESC LIMIT 1").fetchone()
    if last is None:
        return found
    time, quality = last
    if quality != "ok":
        # It says more than the alert, and says so from the first such frame.
        title = TITLES[alerts.CAMERA_BLIND][0]
        detail = f"the last photo was {quality}, so nothing was counted"
        found = [one for one in found if one.title != title]
        found.insert(0, Trouble(title, True, detail, BLINDNESS[quality]))
    # A live camera that gives nothing raises an alert, but a folder only stays as it is.
    if status.next_capture is None and clock.now() - clock.parse(time) > LONGEST_WAIT:
        detail, remedy = "nothing has been counted since then", "check what fills the source folder"
        found.insert(0, Trouble("No new photos", True, detail, remedy, time))
    return found
