import json
import logging
import re
import shutil
import sqlite3
import subprocess
import threading
import time
from contextlib import closing, contextmanager
from datetime import datetime, timedelta, timezone
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import psycopg
import pytest
import trustme

from support.broker import program, wait_until
from support.simulated_trap import SimulatedTrap
from support.stored import (
    POSTGRES,
    message_count,
    on_both,
    records,
    store,
    stored_totals,
    true_totals,
)
from trapline import clock
from trapline.config import MqttConfig
from trapline.config.address import Address
from trapline.errors import StoreError
from trapline.mqtt.login import login_of
from trapline.web.access import Access
from trapline_fleet.intake import collector
from trapline_fleet.settings import ServiceConfig
from trapline_fleet.storage.database import Database, UnavailableError
from trapline_fleet.storage.tables import fact
from trapline_fleet.web.pages import fleet_app

START = datetime(2026, 6, 1, tzinfo=timezone.utc)


@pytest.fixture
def collecting(broker, db, caplog, monkeypatch):
    """A collector in a thread."""
    caplog.set_level(logging.INFO, "trapline_fleet")
    monkeypatch.setattr("trapline_fleet.intake.resend.GRACE_S", 0)
    monkeypatch.setattr("trapline_fleet.intake.resend._FIRST_PAUSE_S", 0.02)
    monkeypatch.setattr(collector, "_ASK_EVERY_S", 0)
    monkeypatch.setattr(collector, "_WAIT_S", 0.02)

    @contextmanager
    def start(protocol="5"):
        login = login_of(MqttConfig(broker=broker.url, protocol=protocol), "")
        stopping, before = threading.Event(), caplog.text.count("is subscribed")
        with closing(Database(db, create=True)) as own:
            thread = threading.Thread(target=collector.Collector(own, login, stopping).run)
            thread.start()
            try:
                wait_until(lambda: caplog.text.count("is subscribed") > before)
                yield
            finally:
                stopping.set()
                thread.join()

    return start


@pytest.fixture
def publish(broker):
    sender = broker.start().subscribe()

    def each(deliveries, retain=False):
        for topic, payload, _ in deliveries:
            sender.publish(topic, payload, retain)

    each.sender = sender
    return each


def wait_for(database, *traps):
    sent = sum(b'"seq"' in one.payload for trap in traps for one in trap.deliveries)
    wait_until(lambda: message_count(database) == sent)
    assert stored_totals(database) == true_totals(*traps)


@pytest.mark.parametrize("protocol", ["5", "3.1.1"])
def test_what_is_sent_while_it_is_down_waits(database, collecting, publish, protocol):
    trap = SimulatedTrap("a", START).live(15)
    with collecting(protocol):
        pass
    publish(trap.deliveries)
    with collecting(protocol):
        wait_for(database, trap)


def test_it_says_when_the_broker_has_lost_its_session(broker, collecting, publish, caplog):
    for _ in range(2):
        with collecting():
            time.sleep(0.2)
    assert "kept no messages" not in caplog.text
    broker.crash()
    broker.start()
    with collecting():
        assert "kept no messages" in caplog.text


def test_nothing_is_acknowledged_until_it_is_committed(database, collecting, publish, monkeypatch):
    trap, refused = SimulatedTrap("a", START).live(15), []

    def full_disk(_database, batch, *_):
        refused.append(batch)
        raise UnavailableError("the disk is full")

    with collecting():
        with monkeypatch.context() as patch:
            patch.setattr(collector, "store_batch", full_disk)
            publish(trap.deliveries)
            wait_until(lambda: refused)
        wait_for(database, trap)


@on_both
def test_a_killed_collector_loses_nothing(db, database, broker, publish, spawn, collecting):
    traps = [SimulatedTrap(f"trap-{n}", START).live(12) for n in range(3)]
    process = spawn("collect", "--broker", broker.url, "--db", db, "--web", "off")

    def is_subscribed():
        with database.reading() as connection:
            return fact(connection, "pulse")

    wait_until(is_subscribed)
    publish(traps[0].deliveries)
    wait_for(database, traps[0])
    # It receives these, and dies waiting to commit them.
    with database.writing([traps[1].id]):
        publish(traps[1].deliveries)
        process.kill()
        process.wait()
    publish(traps[2].deliveries)

    def place_is_free():
        with database.place() as place:
            return place.number == 0

    wait_until(place_is_free)
    with collecting():
        wait_for(database, *traps)


def test_a_real_trap_resends_what_the_broker_lost(
    database, broker, collecting, photos, spawn, trapline, tmp_path
):
    state = tmp_path / "state"
    options = ["--source", photos, "--state", state, "--trap-id", "bay 1", "--broker", broker.url]
    broker.start()
    assert trapline("run", *options, "--until-done").status == 0
    with collecting():
        broker.crash()
        broker.start()
        spawn("run", *options)
        wait_until(lambda: [day["complete"] for day in records(database, "days")] == [True] * 3)
    report = json.loads(trapline("report", "--state", state, "--json").out)
    keys = ("card_id", "counts", "abstentions")
    assert [[card[key] for key in keys] for card in records(database, "cards")] == [
        [card[key] for key in keys] for card in report["cards"]
    ]


@pytest.mark.parametrize("db", ["postgres"], indirect=True)
def test_collectors_share_the_work_and_cover_for_one_that_is_down(
    database, collecting, publish, monkeypatch
):
    early, trap = SimulatedTrap("early", START), SimulatedTrap("a", START).live(20)
    publish([early.health()], retain=True)
    takers, store_batch = [], collector.store_batch

    def noting(own, batch, *rest):
        takers.extend(own for one in batch if one in trap.deliveries)
        store_batch(own, batch, *rest)

    monkeypatch.setattr(collector, "store_batch", noting)
    with collecting():
        with collecting():
            publish(trap.deliveries)
            wait_for(database, trap)
        assert (len(takers), len(set(takers))) == (len(trap.deliveries), 2)
        assert records(database, "service", "early")

        # The broker now queues every other message for the one that is down.
        sent = len(trap.deliveries)
        publish(trap.live(6).deliveries[sent:])
        durable = list(trap.deliveries)
        publish([trap.health(), trap.health()])
        answered = 0

        def resend():
            nonlocal answered
            for command in publish.sender.messages("/command")[answered:]:
                answered += 1
                publish(durable[command["from_seq"] - 1 : command["to_seq"]])
            return message_count(database) == len(durable)

        wait_until(resend)
        assert answered
        wait_for(database, trap)


@pytest.mark.parametrize("db", ["postgres"], indirect=True)
def test_it_outlasts_the_loss_of_its_database_connections(db, database, collecting, publish):
    trap = SimulatedTrap("a", START).live(10)
    with collecting(), psycopg.connect(POSTGRES) as admin:
        admin.execute(
            "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity "
            "WHERE application_name = %s",
            [db.rpartition("=")[2]],
        )
        publish(trap.deliveries)
        wait_for(database, trap)
        # Or the next collector would take its place, and each would drop the other's connection.
        with database.place() as place:
            assert place.number == 1


def test_a_second_collector_on_one_file_is_refused(db, broker, publish, collecting, trapline):
    with collecting():
        done = trapline("collect", "--broker", broker.url, "--db", db, "--web", "127.0.0.1:0")
    assert done.status == 2
    assert "several need PostgreSQL" in done.err


def test_the_command_serves_its_page_and_works_under_tls_and_the_shipped_acl(
    broker, spawn, tmp_path, capfd
):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(
        pem := tmp_path / "broker.pem"
    )
    (users := tmp_path / "users").write_text("subscriber:hunter2\na:hunter3\n")
    subprocess.run([program("mosquitto_passwd"), "-U", users], check=True)
    acl = Path(__file__).parents[2] / "systemd/mosquitto/trapline.acl"
    broker.start(f"certfile {pem}", f"keyfile {pem}", f"password_file {users}", f"acl_file {acl}")
    (tmp_path / "password").write_text("hunter2\n")
    (config := tmp_path / "fleet.toml").write_text(
        f'db = "data/fleet.db"\n[mqtt]\nbroker = "mqtts://127.0.0.1:{broker.port}"\n'
        'password_file = "password"\nca_file = "ca.pem"\n'
    )
    process, log = spawn("collect", "--config", config, "--web", "127.0.0.1:0"), []
    wait_until(lambda: log.append(capfd.readouterr().err) or "is subscribed" in "".join(log))

    def as_the_trap(client):
        client.tls_set(str(tmp_path / "ca.pem"))
        client.username_pw_set("a", "hunter3")

    trap, sender = SimulatedTrap("a", START).live(30), broker.subscribe(as_the_trap)
    for topic, payload, _ in trap.deliveries[1:]:
        sender.publish(topic, payload)
    assert wait_until(lambda: sender.messages("/command"))[0]["to_seq"] == 1
    link = re.search(r"http://\S+", "".join(log))[0]
    with build_opener(ProxyHandler({})).open(f"{link}service") as page:
        assert b"asking again for 1 of its messages" in page.read()
    process.terminate()
    assert process.wait() == 0
    assert (tmp_path / "data/fleet.db").exists()
    assert "hunter2" not in "".join(log)


def test_a_refused_login_ends_it_without_the_password(db, broker, trapline):
    url = broker.start("allow_anonymous false").url.replace("//", "//me:hunter2@")
    done = trapline("collect", "--broker", url, "--db", db, "--web", "off")
    assert done.status == 2
    assert "refused the connection" in done.err
    assert "hunter2" not in done.err


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://me:hunter2@127.0.0.1:{port}/x",
        "postgresql://me@127.0.0.1:{port}/x?password=hunter2",
        "postgresql://me:a@hunter2@127.0.0.1:{port}/x",
        "postgresql://me:hunter2/x",
        "postgresql:/me:hunter2@127.0.0.1/x",
        "mysql://me:hunter2@127.0.0.1:{port}/x",
        "host=127.0.0.1 password=hunter2",
    ],
)
def test_a_wrong_database_is_named_without_its_password(broker, trapline, url):
    # The broker is not started, so nothing listens on its port.
    done = trapline("collect", "--broker", broker.url, "--db", url.format(port=broker.port))
    assert done.status == 2
    assert "postgresql://" in done.err
    assert "hunter2" not in done.err


@pytest.mark.parametrize(
    ("script", "reason"),
    [
        ("CREATE TABLE cards (id)", "holds other tables"),
        ("CREATE TABLE alembic_version AS SELECT '999' AS version_num", "newer Trapline"),
        (None, "not a database"),
    ],
)
def test_another_file_is_refused_and_left_as_it_was(tmp_path, script, reason):
    path = tmp_path / "other.db"
    if script:
        with closing(sqlite3.connect(path)) as connection:
            connection.executescript(script)
    else:
        path.write_text("trap,count\n" * 100)
    before = path.read_bytes()
    with pytest.raises(StoreError, match=reason):
        Database(str(path), create=True)
    assert path.read_bytes() == before


@on_both
def test_an_upgrade_is_whole_or_not_at_all(db, database, tmp_path, monkeypatch):
    steps = tmp_path / "migrations"
    shutil.copytree(Path(collector.__file__).parents[1] / "storage/migrations", steps)
    monkeypatch.setattr("trapline_fleet.storage.upgrading._MIGRATIONS", steps)
    monkeypatch.setattr("sys.dont_write_bytecode", True)
    trap = SimulatedTrap("a", START).live(5)
    store(database, trap.deliveries)
    with database.reading() as connection:
        version = connection.exec_driver_sql("SELECT * FROM alembic_version").scalar()
    step = (
        f"from alembic import op\nrevision, down_revision = 'next', {version!r}\n"
        "def upgrade():\n    op.execute('CREATE TABLE notes (text TEXT)')\n"
    )
    (steps / "versions/next.py").write_text(f"{step}    op.execute('nonsense')\n")
    with pytest.raises(StoreError, match="nonsense"):
        Database(db, create=True)
    (steps / "versions/next.py").write_text(step)
    # A reader sees the new tables, while the earlier release's collector goes on with the old.
    with closing(Database(db)) as reader:
        with reader.reading() as connection:
            assert connection.exec_driver_sql("SELECT count(*) FROM notes").scalar() == 0
        assert stored_totals(reader) == true_totals(trap)
    with database.reading() as connection:
        assert connection.exec_driver_sql("SELECT * FROM alembic_version").scalar() == version
    with closing(Database(db, create=True)) as upgraded:
        assert stored_totals(upgraded) == true_totals(trap)


def needs_of(database, later_s=0):
    return {row["trap"]: row for row in records(database, "service", now=time.time() + later_s)}


def test_what_waited_for_the_collector_was_heard_when_it_was_sent(collecting, publish, database):
    trap = SimulatedTrap("a", clock.now() - timedelta(hours=3))
    trap.status("online")
    trap.open_card()
    trap.health()
    with collecting():
        pass
    publish(trap.deliveries)
    with collecting():
        wait_until(lambda: (row := needs_of(database).get("a")) and row["last_heard"])
        wait_until(lambda: message_count(database) == trap.seq)
    assert needs_of(database)["a"]["last_heard"] == clock.rfc3339(trap.time)
    assert needs_of(database)["a"]["need"] == "silent"


def test_a_broker_s_outage_is_no_trap_s_fault(collecting, publish, broker, database, tmp_path):
    well, dead = (SimulatedTrap(str(age), clock.now() - timedelta(hours=age)) for age in (0, 5))
    for trap in (well, dead):
        trap.open_card()
    access = Access(Address("127.0.0.1", 0), tmp_path / "token")
    client = fleet_app(database, ServiceConfig(), access).test_client()

    def needs(later_s=0):
        return [row["need"] for _, row in sorted(needs_of(database, later_s).items())]

    with collecting():
        # A broker that is stopped sends the wills first.
        well.status("offline")
        publish([*dead.deliveries, *well.deliveries])
        wait_until(lambda: needs() == ["silent", "silent"] and "broker" not in client.get("/").text)
        broker.stop()
        wait_until(lambda: needs() == ["unknown", "silent"])
        assert needs(later_s=86400) == ["unknown", "silent"]
        for path in ("/", "/traps", "/traps/one?id=0", "/data"):
            assert "last reached the broker" in client.get(path).text
            assert ">working<" not in client.get(path).text
        broker.start()
        wait_until(lambda: "last reached" not in client.get("/").text)
        # It has some minutes to find its way back.
        assert needs() == ["unknown", "silent"]
        broker.subscribe().publish("trapline/0/status", b"online", False)
        wait_until(lambda: needs() == ["none", "silent"])
