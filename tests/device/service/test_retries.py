"""A trap gets over a fault that lasts, once it has passed."""

import errno
import shutil
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing

import numpy as np
import pytest

from support import fake_tensorrt
from support.broker import wait_until
from support.scenes import photo, scatter
from trapline.bundle import STARTER
from trapline.cameras.live import LiveCamera
from trapline.cameras.schedule import Schedule
from trapline.config import TrapConfig
from trapline.config.source import Source
from trapline.errors import BundleError, CameraError, StoreError
from trapline.service import loader, startup, storage
from trapline.service.bundle_store import BundleStore
from trapline.store.database import read_store, value
from trapline.vision import networks


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch):
    monkeypatch.setattr(loader, "_FIRST_PAUSE_S", 0.05)
    monkeypatch.setattr(loader, "_LONGEST_PAUSE_S", 0.2)


@pytest.fixture
def site(start_site):
    """A trap that has loaded its first model."""
    site = start_site()
    site.show(photo(scatter(4)))
    return site


def is_raised(site, condition):
    return bool(site.rows("SELECT 1 FROM alerts WHERE condition = ?", condition))


def install_renamed_starter(site, tmp_path):
    bundle = shutil.copytree(STARTER, tmp_path / "bundle")
    manifest = bundle / "manifest.json"
    manifest.write_text(manifest.read_text().replace('"name": "starter"', '"name": "mine"'))
    BundleStore(site.config.state).install(bundle, prove=lambda _: None)


@pytest.mark.parametrize("fault", ["fails", "hangs"])
def test_a_load_that_failed_is_tried_again(site, tmp_path, monkeypatch, fault):
    def load(*_):
        tries.append(fault)
        if fault == "hangs":
            over.wait()
        raise BundleError("the disk does not answer")

    tries, over = [], threading.Event()
    with monkeypatch.context() as patch:
        patch.setattr(loader, "load_model", load)
        patch.setattr(loader, "_MAX_LOAD_S", 0.1)
        install_renamed_starter(site, tmp_path)
        wait_until(lambda: len(tries) >= 3 and is_raised(site, "model_failed"))
    wait_until(lambda: not is_raised(site, "model_failed"))
    over.set()
    assert site.show(photo(scatter(4))).model.startswith("mine-")


def test_the_alert_clears_when_the_choice_of_model_can_be_read_again(site):
    (choice := site.config.state / "models/choice.json").parent.mkdir()
    choice.write_text("{")
    wait_until(lambda: is_raised(site, "model_failed"))
    BundleStore(site.config.state).use_starter()
    wait_until(lambda: not is_raised(site, "model_failed"))


def test_a_trap_on_the_cpu_goes_back_to_a_gpu_that_comes_late(start_site, monkeypatch, caplog):
    monkeypatch.setattr(networks, "_expects_tensorrt", lambda: True)
    monkeypatch.setitem(sys.modules, "tensorrt", None)
    site = start_site()
    site.show(photo(scatter(4)))
    wait_until(lambda: caplog.text.count("run on the CPU") >= 2)
    assert is_raised(site, "cpu_fallback")
    fake_tensorrt.install(monkeypatch, "10.3.0")
    wait_until(lambda: not is_raised(site, "cpu_fallback"), timeout_s=120)
    assert [one["state"] for one in site.messages("alerts")] == ["raised", "cleared"]


def test_a_capture_that_cannot_start_is_a_lost_camera_that_focuses_anew(pi, monkeypatch):
    def refuse(*_, **__):
        raise BlockingIOError(errno.EAGAIN, "Resource temporarily unavailable")

    config = TrapConfig(camera={"warm_up_s": 0}).camera
    camera = LiveCamera(Source("picamera2", "0"), config, Schedule(600, None, None))
    camera.poll()
    with monkeypatch.context() as patch, pytest.raises(CameraError, match="no process"):
        patch.setattr(subprocess, "Popen", refuse)
        camera.poll()
    camera.poll()
    assert [one["events"] for one in pi.taken()] == [["autofocus"]] * 2


def test_the_locks_of_an_unusable_photo_are_not_kept(pi, spawn, tmp_path):
    (config := tmp_path / "trap.toml").write_text(
        '[camera]\nsource = "picamera2"\ninterval_s = 1\nwarm_up_s = 0\n[web]\nlisten = "off"\n'
    )
    pi.show(np.full((600, 900, 3), 120, np.uint8))
    spawn("run", "--config", config, "--state", tmp_path / "state")
    wait_until((pi.folder / "taken.jsonl").exists)
    # Too small a change for the camera itself to measure again.
    pi.show(np.full((600, 900, 3), 125, np.uint8))
    wait_until(lambda: pi.taken()[-1]["ExposureTime"] == 8000)
    assert {tuple(one["events"]) for one in pi.taken()} == {("autofocus",)}


def test_a_locked_store_stops_the_trap_and_the_next_start_counts_everything(
    trapline, photos, tmp_path
):
    (empty := tmp_path / "empty").mkdir()
    run = ["run", "--state", tmp_path / "state", "--until-done", "--source"]
    trapline(*run, empty)
    with closing(sqlite3.connect(tmp_path / "state/trap.db")) as other:
        other.execute("BEGIN IMMEDIATE")
        done = trapline(*run, photos)
    assert (done.status, "locked" in done.err) == (2, True)
    assert trapline(*run, photos).status == 0
    with read_store(tmp_path / "state") as db:
        assert value(db, "SELECT count(*) FROM frames") == 3


def test_a_trap_that_cannot_start_on_a_full_disk_gives_up_its_oldest_photos(tmp_path, monkeypatch):
    def refuse(_state):
        raise StoreError("the disk is full")

    (folder := tmp_path / "photos").mkdir()
    for number in range(5):
        (folder / f"{number:08}_{number}Z.jpg").touch()
    config = TrapConfig(state=tmp_path, storage={"min_free_mb": 200})
    monkeypatch.setattr(startup, "write_store", refuse)
    monkeypatch.setattr(storage, "free_mb", lambda _: 100 * (5 - len(list(folder.iterdir()))))
    with pytest.raises(StoreError), startup.open_trap(config):
        pass
    assert list(storage.kept_photos(tmp_path)) == ["2Z", "3Z", "4Z"]
