"""Measure the collector and its page on simulated traps.

python tests/benchmarks/fleet.py [--traps N] [--frames N] [--only ingest|pages]

With TRAPLINE_TEST_POSTGRES set to a database's URL, PostgreSQL is measured too.
"""

import argparse
import os
import re
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, closing, contextmanager
from datetime import timedelta
from itertools import zip_longest
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

from paho.mqtt.client import Client, MQTTv5, MQTTv311
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties

sys.path.append(str(Path(__file__).parents[1]))

from large_fleet import CROWDED, fill

from support.broker import Broker, wait_until
from support.simulated_trap import SimulatedTrap
from support.stored import (
    POSTGRES,
    message_count,
    postgres_schema,
    stored_totals,
    true_totals,
)
from trapline import clock
from trapline_fleet.intake.subscription import WINDOW
from trapline_fleet.storage.database import Database

KINDS = ["SQLite", "PostgreSQL"] if POSTGRES else ["SQLite"]
PAGES = (
    *("/", "/?species=all&sort=change", "/?site=House+7", "/report", "/report?site=House+7"),
    *("/?week=last", "/report?week=last"),
    *("/service", "/traps", "/traps?q=house+7", f"/traps/one?id={CROWDED}&days=365", "/data"),
)
VIEWS = 7


@contextmanager
def mosquitto():
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        broker = Broker(Path(folder))
        stack.callback(broker.stop)
        yield broker.start("allow_anonymous true", "max_queued_messages 10000000")


@contextmanager
def empty_database(kind):
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        url = f"{folder}/fleet.db" if kind == "SQLite" else stack.enter_context(postgres_schema())
        yield url, stack.enter_context(closing(Database(url, create=True)))


@contextmanager
def collector(broker, url, web="off", until="is subscribed"):
    """Returns once its log says so."""
    options = ["collect", "--broker", broker.url, "--db", url, "--web", web]
    command = [sys.executable, "-m", "trapline", *options]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            log = ""
            while until not in log:
                log += (line := process.stderr.readline())
                assert line, log
            process.links = re.findall(r"(http://\S+)/", log)
            yield process
        finally:
            process.terminate()


def bare_subscriber(broker, protocol, expected):
    """It only counts, and paho acknowledges. Returns its seconds, on the clock and of CPU."""
    options, session = {}, {"clean_session": False}
    if protocol == MQTTv5:
        limits = Properties(PacketTypes.CONNECT)
        limits.SessionExpiryInterval, limits.ReceiveMaximum = 3600, WINDOW
        options, session = {"clean_start": False, "properties": limits}, {}
    client = Client(CallbackAPIVersion.VERSION2, f"bare{protocol}", protocol=protocol, **session)
    received = 0

    def on_message(*_):
        nonlocal received
        received += 1
        if received == expected:
            client.disconnect()

    client.on_message = on_message
    client.on_subscribe = lambda *_: expected or client.disconnect()
    client.connect("127.0.0.1", broker.port, **options)
    client.subscribe("trapline/#", qos=1)
    started = time.perf_counter(), time.process_time()
    client.loop_forever()
    return time.perf_counter() - started[0], time.process_time() - started[1]


def publish(broker, deliveries):
    client = Client(CallbackAPIVersion.VERSION2)
    client.max_inflight_messages = 0
    client.connect("127.0.0.1", broker.port)
    for start in range(0, len(deliveries), 500):
        sent = [client.publish(topic, payload, 1) for topic, payload, _ in deliveries[start:][:500]]
        while not sent[-1].is_published():
            client.loop()
    client.disconnect()


def wait_for_count(database, number):
    while message_count(database) < number:
        time.sleep(0.3)


def children_cpu_s():
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def simulate(number, frames):
    """A frame each ten minutes and health each hour, from traps that take turns."""
    start = clock.now() - timedelta(days=1)
    traps = [SimulatedTrap(f"trap-{n:04}", start, site=f"House {n // 20}") for n in range(number)]
    for trap in traps:
        for _ in range(frames // 6):
            trap.live(6).health()
        trap.frame()
    turns = zip_longest(*(trap.deliveries for trap in traps))
    return traps, [one for turn in turns for one in turn if one]


def measure_ingest(number, frames, broker):
    """Each subscriber in turn drains the same backlog from the broker."""
    traps, deliveries = simulate(number, frames)
    total, durable = len(deliveries), sum(not one.topic.endswith("/health") for one in deliveries)
    last = max(traps[::-1], key=lambda trap: len(trap.deliveries))
    is_last = (
        f"SELECT 1 FROM messages WHERE store_id = '{last.store_id}' AND seq = {last.seq} "
        f"AND trap = '{last.id}'"
    )
    print(f"{number:,} simulated traps, {frames} frames each: {total:,} messages")

    with ExitStack() as stack:
        timed, killed = ({k: stack.enter_context(empty_database(k)) for k in KINDS} for _ in "12")
        for protocol in (MQTTv5, MQTTv311):
            bare_subscriber(broker, protocol, 0)
        sharing, startup_cpu_s = {"SQLite": 1, "PostgreSQL": 2}, {}
        for kind in KINDS:
            before = children_cpu_s()
            with collector(broker, timed[kind][0]):
                pass
            startup_cpu_s[kind] = children_cpu_s() - before
            with ExitStack() as group:
                for _ in range(sharing[kind]):
                    group.enter_context(collector(broker, killed[kind][0]))
        publish(broker, deliveries)

        def report(name, seconds, cpu_s):
            print(
                f"  {name:<22}{total / seconds:>8,.0f} a second, {1e6 * cpu_s / total:.0f} us CPU"
            )
            return seconds

        bare_s = {
            name: report(f"bare paho, MQTT {name}", *bare_subscriber(broker, protocol, total))
            for name, protocol in (("5", MQTTv5), ("3.1.1", MQTTv311))
        }
        for kind, (url, database) in timed.items():
            before = children_cpu_s()
            with collector(broker, url, until="connecting"):
                started = time.perf_counter()
                while True:
                    with database.reading() as connection:
                        if connection.exec_driver_sql(is_last).scalar():
                            break
                    time.sleep(0.05)
                seconds = time.perf_counter() - started
            report(kind, seconds, children_cpu_s() - before - startup_cpu_s[kind])
            assert message_count(database) == durable
            shares = (f"{bare / seconds:.2f} of MQTT {name}'s" for name, bare in bare_s.items())
            print(f"    against the bare rates: {', '.join(shares)}")

        for kind, (url, database) in killed.items():
            with ExitStack() as group:
                victim, *_ = [
                    group.enter_context(collector(broker, url, until="connecting"))
                    for _ in range(sharing[kind])
                ]
                wait_until(lambda db=database: message_count(db) >= durable // 3, 120)
                victim.kill()
                victim.wait()
                at_kill = message_count(database)
                with collector(broker, url):
                    wait_for_count(database, durable)
            exact = stored_totals(database) == true_totals(*traps)
            print(
                f"  {kind}, one of {sharing[kind]} killed at {at_kill / durable:.0%}: "
                f"totals {'exact' if exact else 'WRONG'}"
            )
            assert exact


def measure_pages(number, broker):
    """Fetch each page from a real collector, which holds a year of every trap."""
    fetch = build_opener(ProxyHandler({})).open
    print(f"Pages, with a year of {number:,} traps. Targets: 200 ms, and 1,000 kB a first view")
    for kind in KINDS:
        with empty_database(kind) as (url, database):
            fill(database, number)
            started = time.perf_counter()
            with collector(broker, url, "127.0.0.1:0") as process:
                print(f"  {kind}: the collector started in {time.perf_counter() - started:.1f} s")
                (home,) = process.links
                for path in ("/", "/?week=last", f"/?week={clock.now().date() - timedelta(200)}"):
                    measure_first_view(fetch, home, path)
                for path in PAGES:
                    times, cpu_s = [], cpu_s_of(process)
                    for _ in range(VIEWS):
                        started = time.perf_counter()
                        page = fetch(home + path).read()
                        times.append(1000 * (time.perf_counter() - started))
                    cpu_ms = 1000 * (cpu_s_of(process) - cpu_s) / VIEWS
                    parts = re.findall(r'(?:src|<link[^>]*href)="(/[^"]*)"', page.decode())
                    size = sum(len(fetch(home + p.replace("&amp;", "&")).read()) for p in parts)
                    print(
                        f"    {path:<32}median {statistics.median(times):4.0f} ms, "
                        f"first {times[0]:4.0f}, worst {max(times):4.0f}, CPU {cpu_ms:4.0f}; "
                        f"first view {(len(page) + size) / 1000:.0f} kB"
                    )


def measure_first_view(fetch, home, path):
    """Load a page each second, as a browser does, until its weeks have been counted."""
    times, began = [], time.perf_counter()
    while True:
        started = time.perf_counter()
        page = fetch(home + path).read()
        times.append(1000 * (time.perf_counter() - started))
        if b"Counting these weeks" not in page:
            break
        time.sleep(1)
    waited_s = time.perf_counter() - began
    print(f"    {path:<32}worst answer {max(times):4.0f} ms; its table after {waited_s:.1f} s")
    # Time to read it, in which the weeks beside it are counted.
    time.sleep(5)


def cpu_s_of(process):
    fields = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--traps", type=int, default=1000)
    parser.add_argument("--frames", type=int, default=144)
    parser.add_argument("--only", choices=["ingest", "pages"])
    args = parser.parse_args()
    if args.only != "ingest":
        with mosquitto() as running:
            measure_pages(args.traps, running)
    if args.only != "pages":
        with mosquitto() as running:
            measure_ingest(args.traps, args.frames, running)
