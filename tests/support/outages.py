"""A real trap and a real collector, never restarted, under faults of their broker and link."""

import json
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import ExitStack, closing, contextmanager, suppress

import cv2
import numpy as np

from support.broker import Broker, program, wait_until
from support.cable import Cable
from support.trials import shots, totals_of

_TRAPLINE = [sys.executable, "-m", "trapline"]
# The process gets a hosts file of its own, and asks no name server.
_OWN_NAMES = (
    'mount --bind hosts /etc/hosts && mount --bind nsswitch /etc/nsswitch.conf && exec "$@"'
)
_UNSHARE = ["unshare", "--map-root-user", "--mount"]


def can_give_own_names():
    return subprocess.run([*_UNSHARE, "true"], capture_output=True).returncode == 0


class Site:
    """Each fault is a context manager. `start` may be called inside one, as at a bad boot."""

    def __init__(self, folder, stack, frames, seed, has_cable=True):
        self.folder, self._stack, self._shots = folder, stack, shots(frames, seed)
        self._broker, self.processes = Broker(folder), []
        stack.callback(self._broker.stop)
        self._cable = stack.enter_context(closing(Cable(self._broker.port)))
        # The cable itself accepts connections, so without it the port really refuses them.
        port = self._cable.port if has_cable else self._broker.port
        (folder / "photos").mkdir()
        (folder / "nsswitch").write_text("passwd: files\ngroup: files\nhosts: files\n")
        (folder / "mqtt.toml").write_text(
            f'[mqtt]\nbroker = "mqtt://broker.test:{port}"\npassword_file = "password"\n'
            '[web]\nlisten = "off"\n'
        )
        self._resolve(True)
        self._set_passwords("first")
        (folder / "password").write_text("first")
        self._start_broker()

    def start(self):
        log = self._stack.enter_context((self.folder / "log").open("w"))
        for command in ("run --source photos --state state --trap-id t", "collect --db fleet.db"):
            words = [*_TRAPLINE, *command.split(), "--config", "mqtt.toml"]
            own_names = [*_UNSHARE, "sh", "-c", _OWN_NAMES, "sh"]
            process = subprocess.Popen([*own_names, *words], cwd=self.folder, stderr=log)
            self._stack.callback(process.wait)
            self._stack.callback(process.kill)
            self.processes.append(process)

    @contextmanager
    def refused_connections(self):
        self._broker.stop()
        yield
        self._start_broker()

    @contextmanager
    def unknown_name(self):
        self._resolve(False)
        self._restart_broker()
        yield
        self._resolve(True)

    @contextmanager
    def silent_link(self):
        self._cable.cut()
        yield
        self._cable.mend()

    @contextmanager
    def frozen_broker(self):
        self._broker.signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self._broker.signal(signal.SIGCONT)

    @contextmanager
    def lost_state(self):
        """The broker dies with messages that it has acknowledged and the collector never saw."""
        for connection in self._cable.connections:
            connection.is_dead |= b"subscriber" in connection.greeting
        self.take_photo()
        self._broker.crash()
        (self.folder / "mosquitto.db").unlink(missing_ok=True)
        yield
        self._start_broker()

    @contextmanager
    def wrong_password(self):
        """It is changed at the broker, and only later in the clients' file."""
        self._set_passwords(password := str(time.time()))
        self._restart_broker()
        yield
        (self.folder / "password").write_text(password)

    def take_photo(self):
        """Returns once the trap has counted it."""
        shot = next(self._shots)
        name = f"{shot.time:%Y%m%dT%H%MZ}.jpg"
        cv2.imwrite(str(self.folder / "photos" / name), shot.pixels)
        query = "SELECT count(*) FROM frames WHERE name = ?"
        wait_until(lambda: self._number("state/trap.db", query, name), 120)

    def suffer(self, fault, lasts_s, at_boot=False):
        """Returns the seconds from the fault's end until the collector stores a message."""
        with getattr(self, fault)():
            end_s = time.monotonic() + lasts_s
            if at_boot:
                self.start()
            self.take_photo()
            time.sleep(max(0, end_s - time.monotonic()))
            before = self.collected()
        ended_s = time.monotonic()
        wait_until(lambda: self.collected() > before, 120)
        return time.monotonic() - ended_s

    def collected(self):
        return self._number("fleet.db", "SELECT count(DISTINCT seq) FROM messages")

    def wait_for_all(self):
        made = self._number("state/trap.db", "SELECT max(seq) FROM outbox")
        wait_until(lambda: self.collected() >= made, 120)
        return made

    def totals(self):
        """Return the cards' totals in the fleet, and in a trap that nothing disturbed."""
        calm = ["run", "--source", "photos", "--state", "calm", "--until-done"]
        subprocess.run([*_TRAPLINE, *calm], cwd=self.folder, check=True, capture_output=True)
        cards = [*_TRAPLINE, "fleet", "cards", "--db", "fleet.db", "--json"]
        rows = map(json.loads, subprocess.check_output(cards, cwd=self.folder).splitlines())
        rows = sorted(rows, key=lambda card: card["opened"])
        return [(card["counts"], card["abstentions"]) for card in rows], totals_of(
            self.folder / "calm"
        )

    def _number(self, file, query, *values):
        assert all(one.poll() is None for one in self.processes), (self.folder / "log").read_text()
        address = f"{(self.folder / file).as_uri()}?mode=ro"
        with suppress(sqlite3.OperationalError), closing(sqlite3.connect(address, uri=True)) as db:
            return db.execute(query, values).fetchone()[0]
        return 0

    def _resolve(self, is_known):
        (self.folder / "hosts").write_text(f"127.0.0.1 localhost {'broker.test' * is_known}\n")

    def _set_passwords(self, password):
        (self.folder / "users").write_text(f"t:{password}\nsubscriber:{password}\n")
        subprocess.run([program("mosquitto_passwd"), "-U", self.folder / "users"], check=True)

    def _start_broker(self):
        keeping = ["persistence true", f"persistence_location {self.folder}/"]
        self._broker.start(f"password_file {self.folder}/users", *keeping)

    def _restart_broker(self):
        self._broker.stop()
        self._start_broker()


FAULTS = [
    "refused_connections",
    "unknown_name",
    "silent_link",
    "frozen_broker",
    "lost_state",
    "wrong_password",
]


def outage_trial(folder, faults, seed=0, has_cable=True, at_boot=False):
    """`faults` has a name and a number of seconds for each."""
    recoveries_s = {}
    with ExitStack() as stack:
        site = Site(folder, stack, 2 * len(faults) + 1, seed, has_cable)
        if not at_boot:
            site.start()
            site.take_photo()
            site.wait_for_all()
        for number, (fault, lasts_s) in enumerate(faults):
            recovery_s = site.suffer(fault, lasts_s, at_boot and number == 0)
            recoveries_s.setdefault(fault, []).append(round(recovery_s, 1))
        made = site.wait_for_all()
        collected, undisturbed = site.totals()
        return {
            "recoveries, s": recoveries_s,
            "messages": made,
            "collected": site.collected(),
            "totals": collected,
            "undisturbed totals": undisturbed,
        }


def random_faults(number, seed):
    """Each lasts between a second and a minute, evenly on a logarithmic scale."""
    rng = np.random.default_rng(seed)
    return [(str(rng.choice(FAULTS)), 60 ** rng.uniform()) for _ in range(number)]
