"""Both ways to install, on the Python with JetPack 6's pip and packages from `make jetpack`."""

import json
import os
import subprocess
from pathlib import Path

import cv2
import pytest

from trapline.config import TrapConfig
from trapline.settings import load_settings

ROOT = Path(__file__).parents[2]
SYSTEM = ROOT / ".venv-jetpack"
PYTHON = str(SYSTEM / "bin/python")


@pytest.fixture(autouse=True)
def away_from_the_checkout(tmp_path, monkeypatch):
    if not (SYSTEM / "ready").exists():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("run `make jetpack`")
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PYTHONPATH", raising=False)


def run(*command):
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout.strip()


def install(root, **environment):
    (root / "etc").mkdir(exist_ok=True)
    (root / "etc/nv_tegra_release").touch()
    environment = {**os.environ, "DESTDIR": str(root), "PYTHON": PYTHON, **environment}
    script = ROOT / "systemd/install.sh"
    return subprocess.run([script], env=environment, stderr=subprocess.PIPE, text=True)


def assert_counts_on_jetpack(venv, card):
    def of(module, name):
        return run(venv / "bin/python", "-c", f"import {module}; print({module}.{name})")

    assert of("pip", "__version__") == "22.0.2"
    assert of("cv2", "__file__").startswith(str(SYSTEM))
    assert of("trapline", "__file__").startswith(str(venv))
    # The later ones for Python 3.10 abort when cores are switched off.
    assert of("onnxruntime", "__version__") == "1.18.1"
    cv2.imwrite("card.png", card.pixels)
    result = json.loads(run(venv / "bin/trapline", "count", "card.png", "--json"))
    assert (result["counts"], result["abstentions"]) == (card.counts, card.abstentions)


def test_pip_alone_installs_a_trap_that_counts(tmp_path, card):
    run(PYTHON, "-m", "venv", "--system-site-packages", "venv")
    run("venv/bin/pip", "install", "--quiet", f"{ROOT}[jetson]")
    assert_counts_on_jetpack(tmp_path / "venv", card)


def test_the_installer_asks_for_opencv_then_installs_and_upgrades(tmp_path, card):
    venv, config = tmp_path / "opt/trapline", tmp_path / "etc/trapline/trap.toml"
    hider = tmp_path / "hider"
    hider.mkdir()
    # JetPack's OpenCV is missing, and then Ubuntu's older one is in its place.
    for text in ("raise ModuleNotFoundError(\"No module named 'cv2'\")", "__version__ = '4.5.4'"):
        (hider / "cv2.py").write_text(text)
        done = install(tmp_path, PYTHONPATH=str(hider))
        assert (done.returncode, "OpenCV 4.8 or later" in done.stderr) == (2, True), done.stderr
        assert not config.exists()

    # An earlier release brought this one.
    run(venv / "bin/pip", "install", "--quiet", "--no-deps", "onnxruntime==1.23.2")
    done = install(tmp_path)
    assert done.returncode == 0, done.stderr
    assert load_settings(TrapConfig, config).camera.source.kind == "csi"
    assert_counts_on_jetpack(venv, card)
