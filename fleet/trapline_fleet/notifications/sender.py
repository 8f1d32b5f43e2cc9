"""The thread that words and sends a collector's notifications, while another stores messages."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from threading import Event, Thread

from trapline.errors import StoreError
from trapline.notifications.courier import Courier
from trapline.notifications.targets import Target
from trapline.store.deliveries import set_targets
from trapline_fleet.notifications.hearing import NOTIFYING_SINCE
from trapline_fleet.notifications.limits import watch_limits
from trapline_fleet.notifications.silence import settling_s, watch_silence
from trapline_fleet.notifications.telling import release_alerts
from trapline_fleet.settings import FleetConfig
from trapline_fleet.storage.alerts import has_targets, last_alert_id, sender_lock, sql_in, sql_on
from trapline_fleet.storage.database import Database
from trapline_fleet.storage.tables import FACTS

log = logging.getLogger(__name__)

_TICK_S, _WATCH_EVERY_S, _LIMITS_EVERY_S = 1.0, 10.0, 60.0
# Before trying again for the lock, or after a fault.
_PAUSE_S = 5.0


@contextmanager
def notifying(database: Database, config: FleetConfig, targets: list[Target]) -> Iterator[None]:
    """Send notifications until the block ends. When it begins, alerts are queued for the URLs."""
    with sender_lock(database) as is_ours:
        if is_ours:
            store_targets(database, targets)
    if not targets:
        yield
        return
    sender = _Sender(database, config, targets)
    (thread := Thread(target=sender.run, daemon=True)).start()
    try:
        yield
    finally:
        sender.stopping.set()
        thread.join()


def store_targets(database: Database, targets: list[Target]) -> None:
    with database.writing() as connection:
        sql = sql_on(connection)
        if targets and not has_targets(sql):
            FACTS.put(connection, [(NOTIFYING_SINCE, str(time.time()))])
        set_targets(sql, {target.digest: target.name for target in targets})


class _Sender:
    def __init__(self, database: Database, config: FleetConfig, targets: list[Target]) -> None:
        self._database, self._config, self._targets = database, config, targets
        self._reading = partial(sql_in, database.reading)
        self._courier = Courier(targets, self._reading, partial(sql_in, database.writing))
        self.stopping = Event()
        self._trouble: str | None = None

    def run(self) -> None:
        while not self.stopping.is_set():
            try:
                with sender_lock(self._database) as confirm:
                    if confirm:
                        store_targets(self._database, self._targets)
                        self._send(confirm)
            except Exception as error:
                # Whatever befalls one round, the alerts that wait must still go out.
                if str(error) != self._trouble:
                    is_bug = not isinstance(error, StoreError)
                    log.warning("notifications wait: %s", error, exc_info=is_bug)
                self._trouble = str(error)
            self.stopping.wait(_PAUSE_S)

    def _send(self, confirm: Callable[[], object]) -> None:
        database, config = self._database, self._config
        watch_due = limits_due = 0.0
        last_id = None
        while not self.stopping.is_set():
            confirm()
            with self._reading() as sql:
                seen_id, last_id = last_id, last_alert_id(sql)
            # While alerts keep coming, more of a backlog may follow.
            has_news = last_id != seen_id
            self._courier.pump(is_catching_up=has_news)
            if time.monotonic() >= limits_due:
                limits_due = time.monotonic() + _LIMITS_EVERY_S
                watch_limits(database, config.alerts, time.time())
            if has_news or time.monotonic() >= watch_due:
                watch_due = time.monotonic() + min(_WATCH_EVERY_S, settling_s(config.service))
                watch_silence(database, config.service, time.time())
                release_alerts(database, config.service, time.time())
            self._trouble = None
            if not self._courier.wait(_TICK_S):
                self.stopping.wait(_TICK_S)
        self._courier.close()
