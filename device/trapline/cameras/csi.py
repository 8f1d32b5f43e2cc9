"""Write the GStreamer pipeline for a Jetson's CSI camera."""

import re
import subprocess
from typing import NamedTuple

from trapline.cameras.request import Request
from trapline.errors import CameraError

HINT = "check its ribbon, and try `sudo systemctl restart nvargus-daemon`"
# Slow enough for a long exposure, and fast enough for it to settle during the warm-up.
_FPS = 10
# The line's rate has the locale's decimal mark, so the frame's duration in ns is read instead.
_MODE_LINE = re.compile(rb"GST_ARGUS: (\d+) x (\d+) FR = \S+ fps Duration = (\d+)")


class _Mode(NamedTuple):
    number: int
    width: int
    height: int
    max_fps: int


def pipeline(request: Request) -> str:
    """Ask for the size in the request, or else for the sensor's largest mode.

    Left to itself, nvarguscamerasrc takes 1920 x 1080, which many sensors cut from their centre.
    """
    sensor = f"sensor-id={request.target}"
    if request.size:
        source = _source(sensor, *request.size)
    else:
        if "mode" not in request.locks:
            request.locks["mode"] = max(_modes(request), key=lambda one: one.width * one.height)
        mode = _Mode(*request.locks["mode"])
        # It refuses a rate that the mode cannot reach.
        fps = min(_FPS, mode.max_fps)
        source = _source(f"{sensor} sensor-mode={mode.number}", mode.width, mode.height, fps)
    return (
        f"{source} ! nvvidconv ! video/x-raw,format=BGRx ! videoconvert ! "
        "video/x-raw,format=BGR ! appsink drop=true max-buffers=1"
    )


def _source(properties: str, width: int, height: int, fps: int = _FPS) -> str:
    return (
        f"nvarguscamerasrc {properties} ! "
        f"video/x-raw(memory:NVMM),width={width},height={height},framerate={fps}/1"
    )


def _modes(request: Request) -> list[_Mode]:
    """Start the camera for one frame, since nvarguscamerasrc tells its modes only in its log."""
    source = _source(f"sensor-id={request.target} num-buffers=1", 640, 480)
    command = ["gst-launch-1.0", *source.split(), "!", "fakesink"]
    try:
        # The modes are listed even if this rate is then refused.
        log = subprocess.run(command, capture_output=True, timeout=request.deadline_s / 2).stdout
    except FileNotFoundError:
        raise CameraError(
            "its size cannot be asked for; run `sudo apt install gstreamer1.0-tools`, "
            "or set camera.size"
        ) from None
    except subprocess.TimeoutExpired:
        raise CameraError(f"does not answer; {HINT}") from None
    modes = [
        _Mode(number, int(width), int(height), max(1, round(1e9 / int(frame_ns))))
        for number, (width, height, frame_ns) in enumerate(_MODE_LINE.findall(log))
    ]
    if not modes:
        raise CameraError(f"lists no sensor modes; {HINT}")
    return modes
