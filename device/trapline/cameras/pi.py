"""Take photos with picamera2, each with the focus, exposure and white balance of the last one."""

import concurrent.futures
import errno
import os
import time
from collections.abc import Generator
from contextlib import suppress
from typing import Any

from trapline.arrays import Pixels
from trapline.cameras.request import Request
from trapline.errors import CameraError

# libcamera's AfModeEnum.Manual.
_MANUAL_FOCUS = 0
# Exposure is measured again once the light has changed by this factor.
_DRIFT = 1.25
# Controls take some frames to reach the sensor.
_SETTLE_FRAMES = 4
_BETWEEN_PICTURES_S = 0.3


def pictures(request: Request) -> Generator[Pixels, None, None]:
    try:
        from picamera2 import Picamera2
    except ImportError as error:
        raise CameraError(f"{error}; run `sudo apt install python3-picamera2`") from error
    try:
        camera = Picamera2(int(request.target))
    except (IndexError, OSError, RuntimeError) as error:
        raise CameraError(f"cannot be opened ({error}); {_remedy(error)}") from error
    try:
        yield from _Session(camera, request).photos()
    except concurrent.futures.TimeoutError:
        camera.cancel_all_and_flush()
        raise CameraError("stopped sending pictures; check its ribbon") from None
    except (OSError, RuntimeError) as error:
        raise CameraError(f"{error}; {_remedy(error)}") from error
    finally:
        with suppress(Exception):
            camera.close()


def _remedy(error: Exception) -> str:
    # picamera2's allocator raises an OSError for this, and libcamera's a RuntimeError.
    if os.strerror(errno.ENOMEM) in str(error):
        return (
            "the camera's memory has run out, so reboot, and if it happens again set a smaller "
            "camera.size or add `,cma-320` to `dtoverlay=vc4-kms-v3d` in /boot/firmware/config.txt"
        )
    return "check its ribbon, and that no other program is using it"


class _Session:
    def __init__(self, camera: Any, request: Request) -> None:
        self._camera, self._request, self._locks = camera, request, request.locks
        self._wait_s = request.deadline_s / 3

    def photos(self) -> Generator[Pixels, None, None]:
        size = {"size": tuple(self._request.size)} if self._request.size else {}
        # "RGB888" is what gives blue, green, red in memory.
        main = {"format": "RGB888", **size}
        self._camera.configure(self._camera.create_still_configuration(main=main))
        self._camera.start()
        while True:
            self._focus()
            yield self._expose()
            # Only a live view comes here, while someone may be moving the camera.
            self._locks.pop("focus", None)
            time.sleep(_BETWEEN_PICTURES_S)

    def _expose(self) -> Pixels:
        if "exposure" in self._locks:
            pixels = self._take_with(self._locks["exposure"])
            if 1 / _DRIFT < _level(pixels) / self._locks["level"] < _DRIFT:
                return pixels
        self._locks["exposure"] = self._meter()
        pixels = self._take_with(self._locks["exposure"])
        self._locks["level"] = _level(pixels)
        return pixels

    def _focus(self) -> None:
        if "AfMode" not in self._camera.camera_controls:
            return
        if self._request.focus_cm:
            self._locks["focus"] = 100 / self._request.focus_cm
        # A bare or dark card gives it nothing to find, so it tries again the next time.
        elif "focus" not in self._locks and self._camera.autofocus_cycle(wait=self._wait_s):
            self._locks["focus"] = self._metadata()["LensPosition"]
        if "focus" in self._locks:
            self._set(AfMode=_MANUAL_FOCUS, LensPosition=self._locks["focus"])

    def _meter(self) -> dict[str, Any]:
        # picamera2 takes zero for "automatic".
        self._set(AeEnable=True, AwbEnable=True, ExposureTime=0, AnalogueGain=0)
        time.sleep(self._request.warm_up_s)
        metadata = self._metadata()
        names = ("ExposureTime", "AnalogueGain", "ColourGains")
        return {name: metadata[name] for name in names if name in metadata}

    def _take_with(self, exposure: dict[str, Any]) -> Pixels:
        self._set(AwbEnable=False, **exposure)
        for _ in range(_SETTLE_FRAMES):
            self._metadata()
        shot = self._camera.capture_request(wait=self._wait_s, flush=True)
        try:
            return shot.make_array("main")
        finally:
            shot.release()

    def _metadata(self) -> dict[str, Any]:
        return self._camera.capture_metadata(wait=self._wait_s)

    def _set(self, **controls: Any) -> None:
        """Set the controls that the camera has; a monochrome one refuses those of white balance."""
        known = self._camera.camera_controls
        self._camera.set_controls(
            {name: value for name, value in controls.items() if name in known}
        )


def _level(pixels: Pixels) -> float:
    return 1 + float(pixels[::16, ::16].mean())
