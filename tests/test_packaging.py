import argparse
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import tomli
from packaging.requirements import Requirement

from trapline.cli.arguments import build_parser

ROOT = Path(__file__).parents[1]


def python(*arguments, **options):
    done = subprocess.run([sys.executable, *arguments], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_install_works_outside_the_checkout(tmp_path, source):
    if source == "wheel":
        python("-m", "pip", "wheel", "--no-deps", "--wheel-dir", tmp_path, ROOT)
        (package,) = tmp_path.glob("*.whl")
    elif (ROOT / ".git").exists():
        package = f"git+{ROOT.as_uri()}"
    else:
        pytest.skip("this is not a git checkout")
    site = tmp_path / "site"
    python("-m", "pip", "install", "--no-deps", "--target", site, package)
    outside = {"cwd": tmp_path, "env": {**os.environ, "PYTHONPATH": str(site)}}
    starter = python("-c", "from trapline.bundle import STARTER; print(STARTER)", **outside)
    assert starter.startswith(str(site))
    assert '"whitefly": 24' in python(site / "bin/trapline", "demo", **outside)
    assert (site / "trapline_training/run.py").exists()
    assert (site / "trapline_export/bundle.py").exists()
    assert (site / "trapline_training/evaluation/report.html").exists()
    assert (site / "trapline_fleet/web/templates/trap.html").exists()


@pytest.mark.parametrize(
    ("machine", "python_version", "allowed"),
    [
        ("aarch64", "3.10", ["1.18.1"]),
        ("aarch64", "3.12", ["1.27.0", "1.32.0"]),
        ("x86_64", "3.10", ["1.18.0", "1.18.1", "1.21.1", "1.23.2", "1.26.0", "1.27.0", "1.32.0"]),
    ],
)
def test_arm_gets_no_onnx_runtime_that_aborts_with_cores_off(machine, python_version, allowed):
    versions = ["1.18.0", "1.18.1", "1.21.1", "1.23.2", "1.26.0", "1.27.0", "1.32.0"]
    board = {"platform_machine": machine, "python_version": python_version}
    project = tomli.loads((ROOT / "pyproject.toml").read_text())["project"]
    for one in map(Requirement, project["dependencies"]):
        if one.name == "onnxruntime" and (not one.marker or one.marker.evaluate(board)):
            versions = list(one.specifier.filter(versions))
    assert versions == allowed


def test_the_device_package_loads_nothing_of_the_workstation():
    script = """
import importlib, pkgutil, sys, trapline
for module in pkgutil.walk_packages(trapline.__path__, "trapline."):
    if module.name != "trapline.__main__":
        importlib.import_module(module.name)
print(*sys.modules)
"""
    loaded = set(python("-c", script).split())
    assert "trapline.cli.workstation" in loaded
    assert not loaded & {"torch", "timm", "ultralytics", "trapline_training", "trapline_export"}
    assert "trapline_fleet" not in loaded


def test_counting_leaves_nothing_in_the_home_folder(tmp_path):
    clean = {
        name: text for name, text in os.environ.items() if not name.startswith(("ORT_", "XDG_"))
    }
    python(
        "-c",
        "from trapline import Counter; Counter(backend='cpu')",
        env={**clean, "HOME": str(tmp_path)},
    )
    assert not list(tmp_path.iterdir())


def test_a_missing_extra_is_named(trapline, monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "torch", None)
    done = trapline("train", tmp_path, "--out", tmp_path)
    assert done.status == 2
    assert all(form in done.err for form in ("'.[train]'", ".whl[train]", "[train] @ git+"))


def subcommands(parser):
    actions = (one for one in parser._actions if isinstance(one, argparse._SubParsersAction))
    return next((action.choices for action in actions), {})


def test_every_command_and_option_is_documented():
    manual = "".join(page.read_text() for page in (ROOT / "docs").glob("*.md"))
    for name, command in subcommands(build_parser()).items():
        (synopsis,) = re.findall(rf"```text\n(trapline {name}\b[^`]*)```", manual)
        usage = "".join(one.format_usage() for one in [command, *subcommands(command).values()])
        assert set(re.findall(r"--[\w-]+", synopsis)) == set(re.findall(r"--[\w-]+", usage))
