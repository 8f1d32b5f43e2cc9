"""Put a trap together, and when it fails, make sure that its subscribers hear why."""

import logging
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from sqlite_utils import Database

from trapline.config import TrapConfig
from trapline.errors import StoreError, TraplineError
from trapline.ledger.alerts import Alerts
from trapline.messages.conditions import TRAP_FAILED
from trapline.mqtt.login import Login, login_of
from trapline.notifications.targets import Target, targets_of
from trapline.service.alert_sender import prepare_queue
from trapline.service.health import machine_health
from trapline.service.recovery import notice_replacement, set_aside
from trapline.service.storage import make_room_to_start
from trapline.service.systemd import Notifier
from trapline.service.trap import Trap
from trapline.service.uplink import Uplink, publish_failure
from trapline.store.database import damage_of, is_corruption, lock_store, set_fact, write_store
from trapline.store.outbox import Outbox

log = logging.getLogger(__name__)

# Checking a large store on an SD card takes longer than systemd waits by default.
_CHECK_TIME = "EXTEND_TIMEOUT_USEC=900000000"


@contextmanager
def open_trap(config: TrapConfig) -> Iterator[Trap]:
    login = login_of(config.mqtt, config.trap_id)
    targets = targets_of(config.notify)
    with lock_store(config.state):
        try:
            with ExitStack() as stack:
                db, outbox = _open_store(config, login, targets, stack)
                uplink = Uplink(db, outbox, login) if login else None
                trap = Trap(config, db, outbox, uplink, targets)
                with _reporting_exit(config, db, trap, uplink):
                    yield trap
        except StoreError as error:
            # The check at start-up does not find every kind of damage.
            if is_corruption(error.__cause__):
                log.error("the store is set aside in %s", set_aside(config.state))
            raise


def _open_store(
    config: TrapConfig, login: Login | None, targets: list[Target], stack: ExitStack
) -> tuple[Database, Outbox]:
    Notifier().send(_CHECK_TIME)
    try:
        with ExitStack() as opening:
            loss = None
            if damage := damage_of(config.state):
                loss = f"the last store was corrupt ({damage}), and is in {set_aside(config.state)}"
            db = opening.enter_context(write_store(config.state))
            outbox = Outbox(db, config.trap_id)
            prepare_queue(db, config.state, targets)
            with db.atomic():
                set_fact(db, "timezone", config.timezone)
                set_fact(db, "trap_id", config.trap_id)
                set_fact(db, "site", config.site.model_dump_json())
                notice_replacement(db, outbox, config.state, loss)
            stack.enter_context(opening.pop_all())
    except (StoreError, OSError) as error:
        make_room_to_start(config.state, config.storage)
        if login:
            health = machine_health(config)
            health.state, health.cause = "failed", str(error)
            publish_failure(config, login, health)
        raise
    return db, outbox


@contextmanager
def _reporting_exit(
    config: TrapConfig, db: Database, trap: Trap, uplink: Uplink | None
) -> Iterator[None]:
    cause = None
    try:
        yield
    except Exception as error:
        known = isinstance(error, TraplineError | sqlite3.Error | OSError)
        cause = str(error) if known else f"a bug ({type(error).__name__}); see the trap's log"
        make_room_to_start(config.state, config.storage)
        with suppress(sqlite3.Error):
            if not is_corruption(error):
                Alerts(db, trap.outbox).set(TRAP_FAILED, cause)
        with suppress(sqlite3.Error):
            if uplink:
                uplink.publisher.drain()
        with suppress(sqlite3.Error):
            trap.alert_sender.drain()
        raise
    finally:
        with suppress(sqlite3.Error):
            trap.alert_sender.close()
        if uplink:
            health = machine_health(config)
            with suppress(sqlite3.Error):
                health = trap.health()
            health.state, health.cause = "failed" if cause else "stopped", cause
            uplink.send_unstored(health)
            uplink.publisher.close("offline" if cause else "stopped")
            if health.outbox_depth:
                log.warning("%d messages are stored but not delivered", health.outbox_depth)
