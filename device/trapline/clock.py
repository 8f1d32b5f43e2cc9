"""Times as the trap stores, publishes and trusts them."""

from datetime import datetime, timedelta, timezone
from datetime import time as time_of_day
from functools import lru_cache
from zoneinfo import ZoneInfo

# Cameras and boards whose clock was never set start before this.
_EARLIEST = datetime(2005, 1, 1, tzinfo=timezone.utc)
# A step of this size between two photos of one card is the clock's, and not the calendar's.
LEAP = timedelta(days=120)
# No daily photo is this late, so a longer wait is an outage.
LONGEST_WAIT = timedelta(hours=30)
# A photo that tells only its date is given this local time, and may be from any hour of that day.
DATE_ONLY = time_of_day(23, 59, 59)


def now() -> datetime:
    return datetime.now(timezone.utc)


def rfc3339(time: datetime) -> str:
    """Format a time in UTC, to the millisecond, so that the text sorts as the times do."""
    return time.astimezone(timezone.utc).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def parse(text: str) -> datetime:
    return datetime.fromisoformat(text.replace("Z", "+00:00"))


def is_plausible(time: datetime) -> bool:
    """Return whether a time can be real. A day's grace covers a camera in another time zone."""
    return _EARLIEST <= time <= now() + timedelta(days=1)


@lru_cache(maxsize=1000)
def zone_named(name: str | None) -> ZoneInfo | None:
    """Return a time zone, or None if this machine does not know it."""
    try:
        return ZoneInfo(name) if name else None
    except (KeyError, ValueError, OSError):
        return None
