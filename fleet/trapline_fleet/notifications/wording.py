"""The words for what only a collector notices: silent traps, and its own loss of the broker."""

from datetime import tzinfo
from typing import NamedTuple

from trapline.notifications.wording import DETAIL_CHARS, moment
from trapline.store.deliveries import Held, Notification
from trapline.text import one_line
from trapline_fleet.notifications.silence import BROKER_BACK, BROKER_LOST, HEARD_AGAIN

_MOST_NAMED = 20
_SEE_SERVICE = "The collector's Service page shows what each trap needs."


class Placed(NamedTuple):
    """An alert, with its trap's name and time zone."""

    alert: Held
    place: str
    zone: tzinfo
    # What is wrong with a trap that is heard again, if anything is known to be.
    fault: str = ""


def silence_notification(alerts: list[Placed], is_whole_fleet: bool) -> Notification:
    """Word one or several alerts of the same condition."""
    alert, place, zone, fault = alerts[0]
    when = moment(alert.raised, zone)
    if len(alerts) > 1:
        return _of_several(alerts, when, is_whole_fleet)
    if alert.condition == BROKER_LOST:
        return Notification(
            "The collector has lost its broker",
            f"The collector has not reached its broker since {when}, so no trap's alerts can "
            "come through it. Check the broker and the network. The traps keep their counts.",
        )
    if alert.condition == BROKER_BACK:
        body = f"The collector reached its broker again on {when}. {_SEE_SERVICE}"
        return Notification("The collector has its broker again", body)
    if alert.condition == HEARD_AGAIN:
        rest = f"It has a fault: {one_line(fault[:DETAIL_CHARS])}." if fault else _SEE_SERVICE
        body = f"Trap {place} was heard again on {when}. {rest}"
        return Notification(f"Heard again: {place}", body)
    body = f"Trap {place} has been silent since {when}. Check its power and its network."
    if alert.detail:
        cause = one_line(alert.detail[:DETAIL_CHARS])
        body = f"Trap {place} failed on {when}: {cause}. Read its log, and start it again."
    return Notification(f"A trap is silent: {place}", body)


def _of_several(alerts: list[Placed], when: str, is_whole_fleet: bool) -> Notification:
    number, places = len(alerts), ", ".join(one.place for one in alerts[:_MOST_NAMED])
    places += f" and {number - _MOST_NAMED:,} more" if number > _MOST_NAMED else ""
    if alerts[0].alert.condition == HEARD_AGAIN:
        faulty = sum(bool(one.fault) for one in alerts)
        faults = f"A fault is known at {faulty:,} of them. " if faulty else ""
        body = f"Traps {places} were heard again on {when}. {faults}{_SEE_SERVICE}"
        return Notification(f"{number:,} traps are heard again", body)
    body = f"Traps {places} are silent, the first of them since {when}. Check"
    if is_whole_fleet:
        return Notification("No trap can be heard", f"{body} the broker and the network.")
    return Notification(f"{number:,} traps are silent", f"{body} any power or network they share.")
