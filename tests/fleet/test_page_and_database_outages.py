"""A collector gets over faults of its page's port and of its database."""

import threading
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from urllib.request import ProxyHandler, build_opener

import psycopg
import pytest

from support.broker import wait_until
from support.stored import POSTGRES
from trapline.config.address import Address
from trapline.web.server import listen
from trapline_fleet.server import serve
from trapline_fleet.settings import FleetConfig
from trapline_fleet.storage.database import Database, UnavailableError
from trapline_fleet.storage.tables import FACTS, fact


def test_it_collects_while_its_port_is_taken_and_serves_once_that_is_free(
    db, broker, tmp_path, monkeypatch, caplog, capsys
):
    monkeypatch.setattr("trapline.web.server._RETRY_S", 0.02)
    caplog.set_level("INFO", "trapline_fleet")
    stopping = threading.Event()
    with listen(Address("127.0.0.1", 0)) as taken, ThreadPoolExecutor(1) as thread:
        address = f"127.0.0.1:{taken.getsockname()[1]}"
        config = FleetConfig(db=db, mqtt={"broker": broker.start().url}, web={"listen": address})
        collector = thread.submit(serve, config, tmp_path, stopping)
        try:
            wait_until(lambda: "is subscribed" in caplog.text)
            assert f"cannot listen on {address}" in caplog.text
            taken.close()
            wait_until(lambda: f"http://{address}" in capsys.readouterr().err)
            with build_opener(ProxyHandler({})).open(f"http://{address}") as page:
                assert b"Trapline fleet" in page.read()
        finally:
            stopping.set()
        collector.result()


def test_a_session_that_began_read_only_does_not_outlast_the_fault(postgres):
    def write():
        with database.writing() as connection:
            FACTS.put(connection, [("pulse", "1")])

    role = f"trapline_{uuid.uuid4().hex}"
    with psycopg.connect(POSTGRES, autocommit=True) as admin:
        admin.execute(f"CREATE ROLE {role} SUPERUSER LOGIN PASSWORD '{role}'")
        try:
            url = f"{postgres}&user={role}&password={role}"
            with closing(Database(url, create=True)) as database:
                # As hosted servers do while their disk is full.
                admin.execute(f"ALTER ROLE {role} SET default_transaction_read_only = on")
                end = "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity"
                admin.execute(f"{end} WHERE usename = %s", [role])
                with pytest.raises(UnavailableError, match="read-only"):
                    write()
                admin.execute(f"ALTER ROLE {role} RESET ALL")
                write()
                with database.reading() as connection:
                    assert fact(connection, "pulse") == "1"
        finally:
            admin.execute(f"DROP OWNED BY {role}")
            admin.execute(f"DROP ROLE {role}")
