"""Notice a silent trap and its return, and the collector's own loss of the broker."""

from trapline.messages.conditions import TRAP_FAILED
from trapline.store.past_alerts import Raising, close_alert, open_alert, open_alerts
from trapline_fleet.records import Trap
from trapline_fleet.settings import ServiceConfig
from trapline_fleet.storage.alerts import ALERTS_KEPT, sql_in, sql_on
from trapline_fleet.storage.database import Database
from trapline_fleet.storage.traps import read_traps
from trapline_fleet.views.status import outage_notice, statuses

# The slash sets them apart from the conditions that traps publish.
SILENT, HEARD_AGAIN = "/silent", "/heard_again"
BROKER_LOST, BROKER_BACK = "/broker_lost", "/broker_back"
_ENDS = {SILENT: HEARD_AGAIN, BROKER_LOST: BROKER_BACK}


def settling_s(config: ServiceConfig) -> float:
    """Return how long traps that share one fault take to show it. Each reports once a minute."""
    return min(90, config.silent_after_s / 4)


def watch_silence(database: Database, config: ServiceConfig, now: float) -> None:
    """Raise and clear the alerts of silence. The end of one that was told is told too."""
    with database.reading() as connection:
        raised = {key for key in open_alerts(sql_on(connection)) if key[1] in _ENDS}
        traps, is_cut_off = read_traps(connection), outage_notice(connection, now)
        # Nearly all traps have just been heard, and need no status.
        doubtful = {
            trap_id: trap
            for trap_id, trap in traps.items()
            if (trap_id, SILENT) in raised or _is_worth_telling(trap, config, now)
        }
        found = statuses(connection, config, now, doubtful)
    present = {("", BROKER_LOST): Raising("", BROKER_LOST, None, now)} if is_cut_off else {}
    for trap_id, trap in doubtful.items():
        # While the collector cannot listen, nothing new is known of a trap either way.
        if is_cut_off or found[trap_id].kind == "unknown":
            is_gone = (trap_id, SILENT) in raised
        else:
            is_gone = found[trap_id].kind == "silent" and _is_worth_telling(trap, config, now)
        if is_gone and trap.heard and not trap.retired:
            cause = trap.health.cause if trap.health else None
            present[trap_id, SILENT] = Raising(trap_id, SILENT, cause, trap.heard)
    if present.keys() == raised:
        return
    with sql_in(database.writing) as sql:
        for key in sorted(present.keys() - raised):
            open_alert(sql, present[key], ALERTS_KEPT)
        for trap_id, condition in sorted(raised - present.keys()):
            was_told = close_alert(sql, trap_id, condition, now)
            if was_told and not (trap_id and traps[trap_id].retired):
                ending = Raising(trap_id, _ENDS[condition], None, now, cleared=now)
                open_alert(sql, ending, ALERTS_KEPT)


def _is_worth_telling(trap: Trap, config: ServiceConfig, now: float) -> bool:
    """Return whether people should hear of a trap, if its status is "silent"."""
    # One that fails at each start is heard each time, but may have no store to raise an alert in.
    if trap.health and trap.health.state == "failed":
        told = trap.store.conditions.get(TRAP_FAILED)
        if not (told and told.is_raised):
            return True
    # A restart or a short break in its link is ordinary, though the page shows it at once.
    return now - (trap.heard or now) > config.silent_after_s
