"""NVIDIA's wheels, as `make nvidia` installs them, each used in a process of its own."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).parent
FOLDER = Path(os.environ.get("TRAPLINE_NVIDIA", HERE.parents[1] / ".venv-nvidia"))
PINS = [line for line in (HERE / "wheels.txt").read_text().splitlines() if line[:1] != "#"]


def missing(what):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(what)


def pins(prefix):
    return [pin for pin in PINS if pin.startswith(prefix)]


def wheel(pin):
    if not (FOLDER / pin).is_dir():
        missing(f"{pin} is not installed: run `make nvidia`")
    return FOLDER / pin


def run_with(wheels, script, *arguments, **environment):
    """Run a script of this folder, and return the JSON that it prints last."""
    path = os.pathsep.join(map(str, [*map(wheel, wheels), HERE.parent, *sys.path]))
    done = subprocess.run(
        [sys.executable, HERE / script, *arguments],
        env={**os.environ, "PYTHONPATH": path, **environment},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout.splitlines()[-1])
