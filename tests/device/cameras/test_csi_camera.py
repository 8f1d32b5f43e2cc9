"""A Jetson's CSI camera. The capture process is real, and NVIDIA's part is a fake."""

import json
import os
import sys
from types import SimpleNamespace

import pytest
from test_cameras import camera_of, grab

from support import ROOT
from trapline.errors import CameraError

IMX219 = [[3280, 2464, 21], [3280, 1848, 28], [1920, 1080, 29.999999], [1640, 1232, 29.999999]]


@pytest.fixture
def jetson(tmp_path, monkeypatch):
    launcher = tmp_path / "gst-launch-1.0"
    script = "import sys, argus; sys.exit(not argus.start(' '.join(sys.argv)))"
    launcher.write_text(f'#!/bin/sh\nexec "{sys.executable}" -c "{script}" "$@"\n')
    launcher.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("FAKE_CAMERA", str(tmp_path))
    fakes = ROOT / "tests/support/fakes/jetson"
    monkeypatch.setenv("PYTHONPATH", str(fakes), prepend=os.pathsep)

    def plug_in(modes):
        (tmp_path / "modes.json").write_text(json.dumps(modes))

    def started():
        return [json.loads(line) for line in (tmp_path / "started.jsonl").read_text().splitlines()]

    plug_in(IMX219)
    return SimpleNamespace(folder=tmp_path, launcher=launcher, plug_in=plug_in, started=started)


@pytest.mark.parametrize(
    ("modes", "whole"),
    [
        (IMX219, 0),
        ([[4608, 2592, 14.000001]], 0),
        ([[1280, 720, 60], [4656, 3496, 8.999999], [3840, 2160, 17]], 1),
        ([[1456, 1088, 60]], 0),
    ],
    ids=["1080p is a crop", "below 30 fps", "slow, and not the first mode", "narrower than 1080p"],
)
def test_the_whole_sensor_is_used_by_default(jetson, modes, whole):
    jetson.plug_in(modes)
    assert list(grab(camera_of("csi")).shape[1::-1]) == modes[whole][:2]
    assert jetson.started()[-1] == modes[whole]


def test_the_modes_are_asked_for_once(jetson):
    camera = camera_of("csi")
    grab(camera)
    jetson.launcher.unlink()
    assert grab(camera).shape == (2464, 3280, 3)


def test_a_size_that_is_set_is_kept_and_needs_no_tools(jetson):
    jetson.launcher.unlink()
    with pytest.raises(CameraError, match=r"apt install gstreamer1\.0-tools"):
        camera_of("csi").poll()
    assert grab(camera_of("csi", size=(1640, 1232))).shape == (1232, 1640, 3)


def test_a_desktops_display_does_not_reach_the_camera(jetson, monkeypatch):
    monkeypatch.setenv("DISPLAY", ":0")
    assert grab(camera_of("csi")).shape == (2464, 3280, 3)


def test_a_missing_or_hung_camera_is_named_and_works_once_it_is_back(jetson):
    camera = camera_of("csi")
    jetson.plug_in([])
    with pytest.raises(CameraError, match="no sensor modes; check its ribbon"):
        camera.poll()
    jetson.plug_in(IMX219)
    (jetson.folder / "hang").touch()
    with pytest.raises(CameraError, match=r"does not answer|no picture in 3 s"):
        camera_of("csi", deadline_s=3).poll()
    (jetson.folder / "hang").unlink()
    assert grab(camera).shape == (2464, 3280, 3)
