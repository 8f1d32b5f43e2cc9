"""Give the alerts that are worth telling their words and their pictures."""

from collections import defaultdict
from datetime import datetime, timezone
from zoneinfo import ZoneInfo

import sqlalchemy as sa

from trapline.alerts.rules import arrivals_behind
from trapline.messages.conditions import CAMERA_BLIND
from trapline.notifications.deciding import blindness_of, is_due
from trapline.notifications.pictures import MOST_INSECTS, insects_picture
from trapline.notifications.wording import notification_of, place_of
from trapline.store.deliveries import MOST_SENT_SINGLY, Held, held_alerts, release, withhold
from trapline.store.past_alerts import Sql
from trapline_fleet.notifications import silence
from trapline_fleet.notifications.limits import OVER_FLEET_LIMIT
from trapline_fleet.notifications.wording import Placed, silence_notification
from trapline_fleet.records import Trap
from trapline_fleet.settings import ServiceConfig
from trapline_fleet.storage.alerts import pictured, sql_on
from trapline_fleet.storage.database import Database
from trapline_fleet.storage.tables import fleet_zone
from trapline_fleet.storage.traps import read_traps
from trapline_fleet.views.cards import crop_of
from trapline_fleet.views.status import sentence_of, signs_of, statuses

_OF_SILENCE = (silence.SILENT, silence.HEARD_AGAIN, silence.BROKER_LOST, silence.BROKER_BACK)
# This many traps that fall silent together probably share the fault.
_GROUP = 4


def release_alerts(database: Database, config: ServiceConfig, now: float) -> None:
    with database.reading() as connection:
        if not (held := held_alerts(sql_on(connection))):
            return
        traps, usual = read_traps(connection), Trap(fleet_zone(connection).key)
        back = {one.trap for one in held if one.condition == silence.HEARD_AGAIN} & traps.keys()
        found = statuses(connection, config, now, {id_: traps[id_] for id_ in back}) if back else {}
    faults = {id_: sentence_of(status, now) for id_, status in found.items() if status.is_fault}
    of_silence, of_traps = defaultdict(list), []
    for alert in held:
        trap = traps.get(alert.trap, usual)
        placed = Placed(alert, place_of(alert.trap, trap.site), ZoneInfo(trap.timezone))
        if alert.condition in _OF_SILENCE:
            of_silence[alert.condition].append(placed._replace(fault=faults.get(alert.trap, "")))
        else:
            is_blind = alert.condition == CAMERA_BLIND and alert.cleared is None
            sight = blindness_of(alert, signs_of(trap)) if is_blind else None
            if sight or not is_blind:
                of_traps.append((placed, sight))
    if not (of_silence or of_traps):
        return
    active = sum(not trap.retired for trap in traps.values())
    with database.writing() as connection:
        sql = sql_on(connection)
        for number, ((alert, place, zone, _), sight) in enumerate(of_traps):
            if traps.get(alert.trap, usual).retired:
                withhold(sql, alert.id, "its trap is retired")
            elif is_due(sql, alert):
                # The earlier ones of a backlog go into summaries, which have no pictures.
                is_pictured = len(of_traps) - number <= MOST_SENT_SINGLY
                jpeg = _picture(connection, alert) if is_pictured else None
                words = notification_of(alert, place, zone, sight)
                release(sql, alert.id, words._replace(jpeg=jpeg))
        for alerts in of_silence.values():
            _release_silence(sql, alerts, config, active, now)


def _release_silence(
    sql: Sql, alerts: list[Placed], config: ServiceConfig, active: int, now: float
) -> None:
    """Release alerts of one condition once others have had time to join them, and many as one."""
    condition = alerts[0].alert.condition
    if condition in (silence.SILENT, silence.BROKER_LOST):
        for one in alerts:
            if one.alert.cleared:
                withhold(sql, one.alert.id, "it soon passed")
        alerts = [one for one in alerts if not one.alert.cleared and is_due(sql, one.alert)]
    wait_s = (
        config.silent_after_s if condition == silence.BROKER_LOST else silence.settling_s(config)
    )
    if not alerts or now - alerts[0].alert.stored < wait_s:
        return
    for group in [alerts] if len(alerts) >= _GROUP else [[one] for one in alerts]:
        words = silence_notification(group, len(group) == active)
        for one in group:
            release(sql, one.alert.id, words)
        for one in group[1:]:
            withhold(sql, one.alert.id, "it is named in another trap's notification")


def _picture(connection: sa.Connection, alert: Held) -> bytes | None:
    """Show the insects behind an alert. Traps send pictures only of those that they cannot name."""
    condition = alert.condition.replace(OVER_FLEET_LIMIT, "over_limit:week:", 1)
    end = datetime.fromtimestamp(alert.raised + 0.001, timezone.utc)
    if not (arrivals := arrivals_behind(condition, end)):
        return None
    places = pictured(connection, alert.trap, arrivals, MOST_INSECTS)
    return insects_picture(filter(None, (crop_of(connection, alert.trap, *at) for at in places)))
