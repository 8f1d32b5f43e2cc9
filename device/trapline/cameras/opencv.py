"""Take photos with a USB camera, a Jetson's CSI camera or a network stream."""

import time
from collections.abc import Generator

import cv2

from trapline.arrays import Pixels
from trapline.cameras import csi
from trapline.cameras.request import Request
from trapline.errors import CameraError

# V4L2 answers a request for a size with the nearest that the camera has.
_LARGEST = (10_000, 10_000)
_MIN_WARM_UP_FRAMES = 3
_BETWEEN_PICTURES_S = 0.5
_HINTS = {
    "usb": "check its cable, and that this user is in the group `video`",
    "csi": csi.HINT,
    "stream": "check that it is on and reachable, and then its path, user and password",
}


def pictures(request: Request) -> Generator[Pixels, None, None]:
    camera = _open(request)
    try:
        if not camera.isOpened():
            raise CameraError(f"cannot be opened; {_HINTS[request.kind]}")
        first = camera.read()[1]
        # Exposure settles meanwhile, and a stream's server runs out of buffered frames.
        alive, grabbed = _skip(camera, request.warm_up_s)
        is_snapshot = request.target.startswith("http") and grabbed == 1
        pixels = camera.retrieve()[1] if alive else first if is_snapshot else None
        if pixels is None:
            raise CameraError("opened, but stopped sending pictures")
        while pixels is not None:
            yield pixels
            pixels = camera.retrieve()[1] if _skip(camera, _BETWEEN_PICTURES_S)[0] else None
    finally:
        camera.release()


def _skip(camera: cv2.VideoCapture, wait_s: float) -> tuple[bool, int]:
    """Discard frames for a while, and return whether they still come and how many were grabbed."""
    until_s, grabbed = time.monotonic() + wait_s, 1
    while (alive := camera.grab()) and (
        grabbed < _MIN_WARM_UP_FRAMES or time.monotonic() < until_s
    ):
        grabbed += 1
    return alive, grabbed


def _open(request: Request) -> cv2.VideoCapture:
    if request.kind == "stream":
        # These work only when given at opening.
        limit_ms = round(500 * request.deadline_s)
        opening = [cv2.CAP_PROP_OPEN_TIMEOUT_MSEC, limit_ms]
        reading = [cv2.CAP_PROP_READ_TIMEOUT_MSEC, limit_ms]
        return cv2.VideoCapture(request.target, cv2.CAP_FFMPEG, opening + reading)
    if request.kind == "csi":
        if not cv2.videoio_registry.hasBackend(cv2.CAP_GSTREAMER):
            raise CameraError(
                "this OpenCV has no GStreamer; uninstall PyPI's, which hides JetPack's"
            )
        return cv2.VideoCapture(csi.pipeline(request), cv2.CAP_GSTREAMER)
    device = f"/dev/video{request.target}" if request.target.isdigit() else request.target
    camera = cv2.VideoCapture(device, cv2.CAP_V4L2)
    # USB 2 carries the larger sizes only compressed.
    camera.set(cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*"MJPG"))
    width, height = request.size or _LARGEST
    camera.set(cv2.CAP_PROP_FRAME_WIDTH, width)
    camera.set(cv2.CAP_PROP_FRAME_HEIGHT, height)
    camera.set(cv2.CAP_PROP_BUFFERSIZE, 1)
    return camera
