"""Run a collector and its page."""

import logging
import socket
import sys
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from threading import Event, Thread

import tzlocal

from trapline.bundle import load_bundle
from trapline.clock import zone_named
from trapline.config.address import Address
from trapline.errors import ConfigError
from trapline.mqtt.login import login_of
from trapline.notifications.targets import targets_of
from trapline.web.access import Access, announce
from trapline.web.server import listen, listen_later, serving
from trapline_fleet.intake.collector import Collector
from trapline_fleet.notifications.sender import notifying
from trapline_fleet.settings import FleetConfig
from trapline_fleet.storage.database import Database
from trapline_fleet.storage.tables import FACTS, fact
from trapline_fleet.views.weeks.ahead import CountingAhead
from trapline_fleet.web.pages import compile_templates, fleet_app

log = logging.getLogger(__name__)

_USUAL_ADDRESS = Address("127.0.0.1", 8751)
# As in the broker's ACL that ships with Trapline.
_USUAL_USER = "subscriber"


def serve(config: FleetConfig, folder: Path, stopping: Event) -> None:
    """Collect until `stopping` is set. With PostgreSQL, the page's token is kept in `folder`."""
    login = login_of(config.mqtt, _USUAL_USER)
    if login is None:
        raise ConfigError("give --broker mqtt://HOST:PORT, or mqtt.broker in the settings file")
    # The model is loaded at the first upload, but a slip is better found now.
    if config.cards.model and (warning := load_bundle(config.cards.model).manifest.warning):
        log.warning("%s", warning)
    targets = targets_of(config.notify)
    with closing(Database(config.db, create=True)) as database:
        log.info("storing in %s", database.name)
        _settle_timezone(database, config.timezone)
        beside = folder / "trapline-fleet" if database.is_server else database.name
        with _page(database, config, Path(f"{beside}.token")):
            log.info("connecting to the broker at %s", login)
            with notifying(database, config, targets):
                Collector(database, login, stopping).run()


def _settle_timezone(database: Database, given: str | None) -> None:
    """Keep the default time zone in the database, so that all collectors agree on it."""
    with database.writing() as connection:
        own = zone_named(tzlocal.get_localzone_name())
        zone = given or fact(connection, "timezone") or (own.key if own else "UTC")
        FACTS.put(connection, [("timezone", zone)])
    log.info("the time zone of traps that do not say theirs is %s", zone)


@contextmanager
def _page(database: Database, config: FleetConfig, token_file: Path) -> Iterator[None]:
    address = config.web.listen or _USUAL_ADDRESS
    if address == "off":
        yield
        return
    ending = Event()

    def start(listener: socket.socket) -> None:
        port = listener.getsockname()[1]
        access = Access(address._replace(port=port), token_file, config.web.hosts)
        ahead = CountingAhead(database, config.service.rising_factor)
        stack.enter_context(ahead.running())
        app = fleet_app(database, config.service, access, config.cards, config.alerts, ahead)
        compile_templates(app)
        stack.enter_context(serving(app, listener))
        announce(access, sys.stderr)

    def start_later() -> None:
        if listener := listen_later(address, ending):
            start(listener)

    with ExitStack() as stack:
        waiting = None
        try:
            # The usual port may be another collector's.
            listener = listen(address, or_any_port=not config.web.listen)
        except ConfigError as error:
            log.error("%s; the collector stores, and tries again", error)
            (waiting := Thread(target=start_later)).start()
        else:
            start(listener)
        try:
            yield
        finally:
            ending.set()
            if waiting:
                waiting.join()
