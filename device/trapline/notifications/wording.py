"""The words of a notification: what happened, what to do, and when it was."""

from datetime import datetime, tzinfo

from trapline.alerts.remedies import REMEDIES, TITLES
from trapline.alerts.status import Status
from trapline.messages.envelope import MAX_NAME_CHARS
from trapline.store.deliveries import Held, Notification
from trapline.text import one_line

DETAIL_CHARS = 500


def place_of(trap_id: str, site: str | None) -> str:
    return one_line(f"{trap_id} ({site[:MAX_NAME_CHARS]})" if site else trap_id)


def moment(seconds: float, zone: tzinfo) -> str:
    local = datetime.fromtimestamp(seconds, zone)
    return f"{local:%a} {local.day} {local:%b %Y at %H:%M %Z}"


def notification_of(
    alert: Held, place: str, zone: tzinfo, sight: Status | None = None
) -> Notification:
    """Word a trap's alert. For a blind camera, the trap's status says more, as its `sight`.

    The body stands alone, since summaries and some services have no titles.
    """
    # A collector may hear of conditions from a later release.
    kind = alert.condition.partition(":")[0]
    title = TITLES.get(kind) or one_line(kind)
    detail = (sight and sight.detail) or alert.detail or title
    detail = one_line(detail[:DETAIL_CHARS]).rstrip(".")
    remedy = (sight and sight.remedy) or REMEDIES.get(kind, "look at the trap's page")
    when = f"This happened on {moment(alert.raised, zone)}"
    doubt = "" if alert.is_trusted else ", by a clock that may be wrong"
    body = f"Trap {place}: {detail}. {remedy[0].upper()}{remedy[1:]}. {when}{doubt}."
    return Notification(f"{title}: {place}", body)
