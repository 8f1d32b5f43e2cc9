"""`trapline check`, `trapline model`, and the files in systemd/."""

import json
import os
import re
import shutil
import subprocess
import sys

import cv2
import numpy as np
import pytest
from pydantic import BaseModel

from support import ROOT, places
from support.broker import program, wait_until
from support.scenes import photo, scatter
from trapline.bundle import STARTER
from trapline.config import TrapConfig
from trapline.service import bundle_store
from trapline.settings import load_settings
from trapline.simulator import weather
from trapline.vision import quality

SYSTEMD = ROOT / "systemd"
NAMES = ["camera", "focus", "light", "model", "back end", "disk", "clock", "broker"]


@pytest.fixture
def check(trapline, tmp_path, pi):
    def run(*options, settings=""):
        (tmp_path / "trap.toml").write_text(f"state = 's'\n{settings}\n[camera]\nwarm_up_s = 0")
        config = ["--config", tmp_path / "trap.toml", "--source", "picamera2"]
        done = trapline("check", "--json", *config, *options)
        results = json.loads(done.out)["checks"]
        failed = [one for one in results if one["result"] == "fail"]
        assert [one["name"] for one in results] == NAMES
        assert all(one["remedy"] for one in failed)
        assert done.status == bool(failed)
        return {one["name"]: one["result"] for one in results if one["result"] != "pass"}

    return run


def test_a_sound_trap_passes_everything_and_stores_nothing(check, broker, tmp_path):
    assert check("--broker", broker.start().url) == {}
    assert not (tmp_path / "s").exists()


@pytest.mark.parametrize(
    ("effect", "failed"),
    [(weather.dark, "light"), (weather.overexposed, "light"), (weather.blurred, "focus")],
)
def test_a_bad_picture_fails_by_its_cause(check, pi, effect, failed):
    pi.show(photo(scatter(12), effect))
    assert [name for name, result in check().items() if result == "fail"] == [failed]


@pytest.mark.parametrize(
    "picture",
    [
        lambda: places.plants((1600, 1200)),
        lambda: places.fogged(photo(scatter(12))),
        lambda: places.grey(photo(scatter(12))),
        lambda: places.lay(photo(scatter(12)), places.table((1600, 1200)), 0.25)[0],
    ],
)
def test_a_camera_that_cannot_see_the_card_fails(check, pi, picture):
    pi.show(picture())
    assert [name for name, result in check().items() if result == "fail"] == ["camera"]


def test_each_other_fault_fails_its_own_check(check, pi, broker, tmp_path):
    pi.show(np.full((600, 800, 3), 128, np.uint8))
    settings = "backend = 'tensorrt'\n[storage]\nmin_free_mb = 1e12"
    found = check("--broker", broker.url, settings=settings)
    assert {name for name in found if found[name] == "fail"} == {
        "camera",
        "back end",
        "disk",
        "broker",
    }
    (pi.folder / "unplugged").touch()
    (tmp_path / "s").mkdir()
    (tmp_path / "s/trap.db").write_bytes(b"garbage" * 100)
    found = check("--model", tmp_path)
    assert {name for name in found if found[name] == "fail"} == {"camera", "model", "disk"}


def test_a_remedy_fits_the_source_and_the_model_that_were_given(trapline, tmp_path):
    command = ["check", "--state", tmp_path / "s", "--model", tmp_path]
    assert "-> give the --config or --source" in trapline(*command).out
    said = trapline(*command, "--source", tmp_path).out
    assert "-> put a photo in the folder" in said
    assert "-> correct --model" in said


@pytest.fixture
def bundle(tmp_path):
    """The starter, under another name and with another label for whitefly."""
    folder = shutil.copytree(STARTER, tmp_path / "bundle")
    manifest = json.loads((folder / "manifest.json").read_text())
    manifest["name"], manifest["species"][0]["label"] = "../mine", "bemisia"
    (folder / "manifest.json").write_text(json.dumps(manifest))
    return folder


@pytest.fixture
def model_command(trapline, tmp_path):
    return lambda *words: trapline("model", *words, "--state", tmp_path / "state")


def test_install_show_and_rollback(model_command, bundle):
    assert model_command("rollback").status == 2
    for _ in range(2):
        assert model_command("install", bundle).status == 0
    shutil.rmtree(bundle)
    assert re.match(r"In use: \.\./mine-\w+\nBefore: starter-", model_command("show").out)
    assert model_command("rollback").out.startswith("In use: starter-")
    assert "bemisia" in model_command("rollback").out


def test_the_starter_can_be_put_back_by_name(model_command, bundle, tmp_path):
    model_command("install", bundle)
    for _ in range(2):
        said = model_command("install", "starter").out
        assert re.match(r"In use: starter-\w+\nBefore: \.\./mine-", said)
    assert "bemisia" in model_command("rollback").out
    (tmp_path / "state/models/choice.json").write_text("{")
    assert model_command("install", "starter").out.startswith("In use: starter-")


def test_a_failed_install_changes_nothing(model_command, bundle, tmp_path, monkeypatch):
    write = bundle_store.write_whole
    monkeypatch.setattr(bundle_store, "write_whole", lambda path, data: write(path, data[:-1]))
    assert model_command("install", bundle).status == 2
    assert model_command().out.startswith("In use: starter-")
    assert not [path for path in (tmp_path / "state/models").iterdir() if path.is_dir()]


def test_a_running_trap_takes_a_new_model_and_recounts_nothing(
    spawn, model_command, bundle, broker, tmp_path
):
    insects, subscriber = scatter(9), broker.start().subscribe()
    cv2.imwrite(str(tmp_path / "2026-06-01T1000Z.jpg"), photo(insects[:8]))
    spawn("run", "--source", tmp_path, "--state", tmp_path / "state", "--broker", broker.url)
    (before,) = wait_until(lambda: subscriber.messages("counts"))
    model_command("install", bundle)
    wait_until(lambda: "mine" in subscriber.messages("health")[-1]["versions"].get("model", ""))
    cv2.imwrite(str(tmp_path / "2026-06-01T1100Z.jpg"), photo(insects))
    (after,) = wait_until(lambda: subscriber.messages("counts")[1:])
    assert after["card_id"] == before["card_id"]
    assert after["new"] == {"bemisia": 1, "macrolophus": 0, "nesidiocoris": 0}
    assert after["card_total"] == {**before["card_total"], "bemisia": 1}


def keys_of(model):
    for name, field in model.model_fields.items():
        is_table = isinstance(field.default, BaseModel)
        yield from keys_of(field.annotation) if is_table else [name]


def test_the_sample_config_shows_every_key_and_each_is_valid(tmp_path):
    text = re.sub(r"^#(?=\w)", "", (SYSTEMD / "trap.toml").read_text(), flags=re.M)
    (tmp_path / "trap.toml").write_text(text)
    assert load_settings(TrapConfig, tmp_path / "trap.toml").camera.focus_cm == 20
    assert sorted(re.findall(r"^(\w+) =", text, re.M)) == sorted(keys_of(TrapConfig))


def test_systemd_accepts_the_unit(tmp_path):
    unit = (SYSTEMD / "trapline.service").read_text()
    unit = unit.replace("/opt/trapline/bin/trapline", sys.executable)
    (tmp_path / "trapline.service").write_text(unit)
    command = [program("systemd-analyze"), "verify", tmp_path / "trapline.service"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, "trapline.service" in done.stderr) == (0, False), done.stderr


def test_on_a_jetson_the_installer_keeps_the_systems_opencv_and_the_users_config(tmp_path):
    system, root = tmp_path / "system", tmp_path / "root"
    for folder in (system, root / "etc"):
        folder.mkdir(parents=True)
    (root / "etc/nv_tegra_release").touch()
    (system / "tensorrt.py").touch()
    (system / "cv2.py").write_text("__version__ = '4.8.0'")
    environment = {"DESTDIR": str(root), "PYTHON": sys.executable, "PYTHONPATH": str(system)}
    config = root / "etc/trapline/trap.toml"

    def install():
        subprocess.run([SYSTEMD / "install.sh"], env={**os.environ, **environment}, check=True)

    install()
    (site,) = root.glob("opt/trapline/lib/*/site-packages")
    assert [(site / name).exists() for name in ("trapline", "cuda", "cv2")] == [True, True, False]
    assert load_settings(TrapConfig, config).camera.source.kind == "csi"
    config.write_text("# mine")
    install()
    assert config.read_text() == "# mine"


def test_the_picture_is_judged_at_the_bundles_own_scale(check, bundle, monkeypatch):
    manifest = json.loads((bundle / "manifest.json").read_text())
    manifest["detector"] |= {"scan_megapixels": 0.01, "min_scale": 0.5}
    (bundle / "manifest.json").write_text(json.dumps(manifest))
    scales = []
    monkeypatch.setattr(quality, "judge", lambda _, scale, *rest: scales.append(scale) or "ok")
    check("--model", bundle)
    assert scales == [0.5]
