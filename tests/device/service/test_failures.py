"""A trap keeps running or stops with the cause, says so over MQTT, and destroys nothing."""

import json
import os
import resource
import shutil
import socket
import subprocess
import sys
from datetime import datetime, timedelta, timezone

import cv2
import pytest

from support.broker import wait_until
from support.replay import START
from support.scenes import photo, scatter
from trapline import clock
from trapline.bundle import STARTER
from trapline.config import StorageConfig
from trapline.messages.kinds import Abstained, Alert
from trapline.service import clock_watch, storage
from trapline.service.clock_watch import ClockWatch
from trapline.service.storage import Storage
from trapline.store.database import open_store
from trapline.store.outbox import Outbox
from trapline.vision import networks

INSECTS = scatter(12)


@pytest.fixture
def rig(trapline, tmp_path, broker):
    class Rig:
        state, folder = tmp_path / "state", tmp_path / "photos"
        subscriber = broker.start().subscribe()
        options = ("--state", state, "--broker", broker.url, "--trap-id", "t", "--until-done")

        def add(self, *numbers):
            self.folder.mkdir(exist_ok=True)
            for number in numbers:
                name = f"2026-06-01T{len(list(self.folder.iterdir())):02}00Z.jpg"
                cv2.imwrite(str(self.folder / name), photo(INSECTS[:number]))

        def run(self, *more, source=folder):
            """Afterwards the subscriber holds this run's messages, and no others."""
            self.subscriber.received.clear()
            done = trapline("run", "--source", source, *self.options, *more)
            wait_until(lambda: {"stopped", "offline"} & set(self.subscriber.statuses()))
            return done

        def alerts(self):
            return [(one["condition"], one["state"]) for one in self.subscriber.messages("alerts")]

        def new(self):
            return sum(len(one["catches"]) for one in self.subscriber.messages("catches"))

        def total(self):
            (card,) = json.loads(trapline("report", "--state", self.state, "--json").out)["cards"]
            return sum(card["counts"].values()) + card["abstentions"]

    return Rig()


def scribble(path, offset):
    with path.open("r+b") as file:
        file.seek(offset)
        file.write(b"\xff" * 9000)


@pytest.mark.parametrize("loss", ["header", "pages", "cut", "deleted", "old copy"])
def test_a_replaced_store_has_a_new_id_and_reports_nothing_twice(rig, tmp_path, loss):
    path = rig.state / "trap.db"
    rig.add(4)
    rig.run()
    old_copy = path.read_bytes()
    rig.add(6, 9)
    rig.run()
    old_id = rig.subscriber.messages()[0]["store_id"]
    {
        "header": lambda: scribble(path, 0),
        "pages": lambda: scribble(path, 40_960),
        "cut": lambda: os.truncate(path, 30_000),
        "deleted": path.unlink,
        "old copy": lambda: path.write_bytes(old_copy),
    }[loss]()
    damaged = None if loss in ("deleted", "old copy") else path.read_bytes()
    rig.add(11)
    assert rig.run().status == 0
    messages = rig.subscriber.messages()
    assert old_id not in {message["store_id"] for message in messages}
    assert [message["seq"] for message in messages] == list(range(1, len(messages) + 1))
    assert rig.alerts() == [("store_replaced", "raised"), ("store_replaced", "cleared")]
    assert (rig.new(), rig.total()) == (2, 11)
    kept = [one.read_bytes() for one in rig.state.glob("corrupt-*/trap.db")]
    assert kept == ([damaged] if damaged else [])
    rig.run()
    assert rig.subscriber.messages() == []


def test_a_store_deleted_under_a_running_trap_stops_it_with_the_cause(rig, spawn):
    rig.add(4)
    trap = spawn("run", "--source", rig.folder, *rig.options[:-1])
    wait_until(lambda: rig.subscriber.messages("counts"))
    for path in rig.state.glob("trap.db*"):
        path.unlink()
    assert trap.wait(30) == 2
    rig.subscriber.wait_for_status("offline")
    assert "deleted" in rig.subscriber.messages("health")[-1]["cause"]


def test_a_corrupt_bundle_stops_the_trap_with_the_cause(rig, tmp_path):
    bundle = shutil.copytree(STARTER, tmp_path / "bundle")
    scribble(bundle / "detector.onnx", 1000)
    rig.add(4)
    assert rig.run("--model", bundle).status == 2
    assert rig.alerts() == [("trap_failed", "raised")]
    health = rig.subscriber.messages("health")[-1]
    assert (health["state"], "checksum" in health["cause"]) == ("failed", True)
    assert rig.subscriber.statuses()[-1] == "offline"
    assert rig.run().status == 0
    assert (rig.alerts(), rig.total()) == ([("trap_failed", "cleared")], 4)


@pytest.mark.parametrize("room", [1000, 100_000])
def test_a_disk_that_takes_no_more_stops_the_trap_with_the_cause(rig, room):
    rig.add(4)
    rig.run()
    rig.add(6, 8, 10, 12)
    rig.subscriber.received.clear()
    done = subprocess.run(
        # Under this limit Python would leave cut-off bytecode, which breaks later imports.
        [sys.executable, "-B", "-m", "trapline", "run", "--source", rig.folder, *rig.options],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)),
        capture_output=True,
        text=True,
    )
    rig.subscriber.wait_for_status("offline")
    assert (done.returncode, "Traceback" in done.stderr) == (2, False)
    assert "disk" in rig.subscriber.messages("health")[-1]["cause"]
    assert rig.run().status == 0
    assert rig.total() == 12


def test_a_low_disk_raises_an_alert_and_counting_goes_on(rig, monkeypatch, pi):
    rig.run(source="picamera2")
    assert len(list(rig.state.glob("photos/*.jpg"))) == 1
    monkeypatch.setattr(storage, "free_mb", lambda _: 50)
    pi.show(photo(INSECTS))
    assert rig.run(source="picamera2").status == 0
    assert (rig.alerts(), rig.total()) == ([("disk_low", "raised")], 12)
    assert not list(rig.state.glob("photos/*"))


def test_thumbnails_go_before_delivered_messages_and_waiting_ones_never(tmp_path):
    abstention = Abstained(
        **{"catch_id": "c-1", "card_id": "c", "reason": "unfamiliar", "energy": 0, "threshold": -5},
        **{"taxon": None, "box": (1, 2, 3, 4), "length_mm": None, "jpeg": "j" * 3000},
    )
    filler = Alert(condition="test", state="raised", detail="d" * 3000)
    with open_store(tmp_path) as db:
        outbox = Outbox(db, "t")
        keeper = Storage(tmp_path, db, outbox, StorageConfig(max_mb=20))

        def add(message, batches):
            for _ in range(batches):
                with db.atomic():
                    for _ in range(100):
                        outbox.add(message, START)
                trouble = keeper.tidy()
            return trouble, [json.loads(row.payload) for row in outbox.everything()]

        trouble, rows = add(abstention, 60)
        assert (trouble, len(rows), rows[0]["jpeg"], len(rows[-1]["jpeg"])) == (
            None,
            6000,
            "",
            3000,
        )
        assert sum(path.stat().st_size for path in tmp_path.iterdir()) < 20e6
        outbox.mark_sent(list(range(1, 5001)))
        trouble, rows = add(filler, 30)
        assert "never deleted" in trouble
        assert [row["seq"] for row in rows] == list(range(5001, 9001))


def test_with_the_clock_at_1970_frames_count_in_order_and_are_marked(rig, monkeypatch, pi):
    rig.run(source="picamera2")
    with monkeypatch.context() as patch:
        patch.setattr(clock, "now", lambda: datetime(1970, 1, 1, 0, 1, tzinfo=timezone.utc))
        pi.show(photo(INSECTS[:10]))
        assert rig.run(source="picamera2").status == 0
    assert (rig.alerts(), rig.new()) == ([("clock_wrong", "raised")], 2)
    assert {message["clock_trusted"] for message in rig.subscriber.messages()} == {False}
    pi.show(photo(INSECTS))
    rig.run(source="picamera2")
    assert (rig.alerts(), rig.new(), rig.total()) == ([("clock_wrong", "cleared")], 2, 12)


@pytest.mark.parametrize("jump", [timedelta(hours=-1), timedelta(days=400)])
def test_a_jump_is_believed_after_an_hour_or_from_a_synchronised_clock(monkeypatch, tmp_path, jump):
    now, watch = clock.now(), ClockWatch(None, tmp_path)
    monkeypatch.setattr(clock_watch, "is_synchronised", lambda: False)
    assert watch.fault() is None
    monkeypatch.setattr(clock, "now", lambda: now + jump)
    assert watch.fault() and watch.fault()
    with monkeypatch.context() as an_hour_later:
        an_hour_later.setattr(clock_watch, "_SETTLE_S", 0)
        assert watch.fault() is None
    assert ClockWatch(now + jump + timedelta(hours=1), tmp_path).fault()
    monkeypatch.setattr(clock_watch, "is_synchronised", lambda: True)
    assert watch.fault() is None


def test_a_fall_back_to_the_cpu_is_in_the_log_in_health_and_an_alert(rig, monkeypatch):
    monkeypatch.setattr(networks, "_expects_tensorrt", lambda: True)
    monkeypatch.setitem(sys.modules, "tensorrt", None)
    rig.add(4)
    assert "run on the CPU" in rig.run().err
    assert (rig.alerts(), rig.total()) == ([("cpu_fallback", "raised")], 4)
    assert rig.subscriber.messages("health")[-1]["fallback"]


def test_a_second_trap_on_the_same_state_is_refused_without_a_word_to_the_broker(rig, trapline):
    rig.add(4)
    with open_store(rig.state):
        done = trapline("run", "--source", rig.folder, *rig.options)
    assert (done.status, "another trapline" in done.err) == (2, True)
    rig.subscriber.publish("trapline/t/check", "{}")
    assert len(wait_until(lambda: rig.subscriber.received)) == 1


def test_systemd_hears_ready_and_then_the_watchdog_from_the_loop(
    spawn, photos, tmp_path, monkeypatch
):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(f"\0trapline-test-{os.getpid()}")
        systemd.settimeout(30)
        monkeypatch.setenv("NOTIFY_SOCKET", f"@trapline-test-{os.getpid()}")
        spawn("run", "--source", photos, "--state", tmp_path / "state")
        assert [systemd.recv(100) for _ in range(5)][1:] == [b"READY=1", *[b"WATCHDOG=1"] * 3]
