"""No photo stops those behind it, and no death of the trap is blamed on a good photo."""

import json
import os
import resource
import subprocess
import sys

import cv2
import numpy as np
import pytest

from support.scenes import photo, scatter
from trapline.ledger.ledger import Ledger
from trapline.store.database import read_store
from trapline.vision.model import Model

FIRST, ODD, LAST = (f"2026-06-01T{hour}00Z.jpg" for hour in (10, 11, 12))
# Each Python process runs this as it starts. It stands in for a decoder that crashes.
CRASH = """
import multiprocessing, os, simplejpeg

def decode(data, *more, decode=simplejpeg.decode_jpeg, **how):
    if data.endswith(b"odd"):
        exec(os.environ["DEATH"])
    return decode(data, *more, **how)

simplejpeg.decode_jpeg = decode
"""
KILL_THE_TRAP = (
    "os.kill((multiprocessing.parent_process() or multiprocessing.current_process()).pid, 9)"
)


@pytest.fixture
def folder(tmp_path):
    (folder := tmp_path / "photos").mkdir()
    for name, number in ((FIRST, 4), (ODD, 5), (LAST, 6)):
        jpeg = cv2.imencode(".jpg", photo(scatter(6)[:number]))[1].tobytes()
        (folder / name).write_bytes(jpeg + b"odd" * (name == ODD))
    return folder


@pytest.fixture
def run(folder, tmp_path):
    return ["run", "--source", folder, "--state", tmp_path / "state", "--until-done"]


@pytest.fixture
def start(run, tmp_path, monkeypatch):
    """Run the trap in a process, in which decoding the odd photo runs the given code."""
    (tmp_path / "sitecustomize.py").write_text(CRASH)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)

    def once(death):
        monkeypatch.setenv("DEATH", death)
        return command(*run, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_CORE, (0, 0)))

    return once


def command(*words, **how):
    words = [sys.executable, "-m", "trapline", *words]
    return subprocess.run(words, capture_output=True, text=True, **how)


def counted(tmp_path):
    with read_store(tmp_path / "state") as db:
        return [name for (name,) in db.execute("SELECT name FROM frames ORDER BY id")]


def test_a_photo_that_kills_the_process_is_skipped_at_the_third_start(start, tmp_path):
    runs = [start("os.kill(os.getpid(), 9)") for _ in range(4)]
    assert [one.returncode for one in runs] == [-9, -9, 1, 0]
    assert f"{ODD}: skipped: counting it kills the process" in runs[2].stderr
    assert counted(tmp_path) == [FIRST, LAST]
    assert not list(tmp_path.glob("state/tries/*"))


def test_a_good_photo_outlives_kill_after_kill(start, tmp_path):
    assert [start(KILL_THE_TRAP).returncode for _ in range(5)] == [-9] * 5
    assert start("pass").returncode == 0
    assert counted(tmp_path) == [FIRST, ODD, LAST]


def test_a_photo_too_large_for_the_memory_is_named_and_skipped(folder, run, tmp_path):
    def limit():
        # Each core's threads take address space of their own.
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
        resource.setrlimit(resource.RLIMIT_AS, (1_200_000_000,) * 2)

    cv2.imwrite(str(folder / ODD), huge := np.full((13_000, 14_600), 150, np.uint8))
    ran = command(*run, preexec_fn=limit)
    # `count` decodes so large a JPEG at half size, which fits. A PNG has no half size.
    (folder / ODD).write_bytes(cv2.imencode(".png", huge)[1].tobytes())
    listed = command("count", folder, "--json", preexec_fn=limit)
    for done in (ran, listed):
        assert (done.returncode, "Traceback" in done.stderr) == (1, False)
        assert f"{ODD}: skipped: too large for the memory" in done.stderr
    assert counted(tmp_path) == [FIRST, LAST]
    assert [len(json.loads(line)["insects"]) for line in listed.stdout.splitlines()] == [4, 6]
    assert [command(*run, preexec_fn=limit).returncode for _ in range(2)] == [1, 0]


def exhaust_opencv(*_):
    cv2.resize(np.zeros((2, 2, 3), np.uint8), (2**25, 2**25))


def exhaust_onnx_runtime(*_):
    raise RuntimeError(
        "BFCArena::AllocateRawInternal Failed to allocate memory for requested buffer"
    )


@pytest.mark.parametrize("exhaust", [exhaust_opencv, exhaust_onnx_runtime])
def test_photos_that_met_no_memory_are_counted_once_there_is_some(
    trapline, folder, run, tmp_path, monkeypatch, exhaust
):
    with monkeypatch.context() as patch:
        patch.setattr(Model, "detect", exhaust)
        for done in (trapline(*run), trapline("count", folder)):
            assert done.status == 1
            assert done.err.count("skipped: too large for the memory") == 3
    assert trapline(*run).status == 0
    assert counted(tmp_path) == [FIRST, ODD, LAST]


def test_a_photo_that_meets_a_bug_is_skipped(trapline, run, tmp_path, monkeypatch):
    record = Ledger.record
    monkeypatch.setattr(
        Ledger,
        "record",
        lambda self, frame, *more: 1 / 0 if frame.name == ODD else record(self, frame, *more),
    )
    assert f"{ODD}: skipped: a bug (ZeroDivisionError)" in trapline(*run).err
    assert counted(tmp_path) == [FIRST, LAST]
