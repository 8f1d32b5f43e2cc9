"""A Raspberry Pi camera, as picamera2's source and manual describe it.

FAKE_CAMERA names a folder. Its scene.png is in view, and its files `hang` and `unplugged` do as
they say. With a file `no-memory`, the method that it names runs out of camera memory; with
`broken`, the import fails. Each photo's controls are appended to taken.jsonl there.
"""

import concurrent.futures
import errno
import json
import os
import time
from pathlib import Path

import cv2

FOLDER = Path(os.environ["FAKE_CAMERA"])
_CONTROLS = "AfMode LensPosition AeEnable AwbEnable ExposureTime AnalogueGain ColourGains"
_SHORT_OF_MEMORY = (FOLDER / "no-memory").exists() and (FOLDER / "no-memory").read_text()

if (FOLDER / "broken").exists():
    raise ValueError("numpy.dtype size changed, may indicate binary incompatibility")


class Picamera2:
    def __init__(self, camera_num=0):
        if camera_num > 0 or (FOLDER / "unplugged").exists():
            raise IndexError("list index out of range")
        print("libcamera's chatter")
        self.camera_controls = dict.fromkeys(_CONTROLS.split())
        self._controls, self._started, self._held = {}, False, 0
        self._scene = cv2.imread(str(FOLDER / "scene.png"))
        self._events = []

    def create_still_configuration(self, main=None):
        return {"format": "BGR888", **(main or {})}

    def configure(self, config):
        if _SHORT_OF_MEMORY == "configure":
            raise OSError(errno.ENOMEM, os.strerror(errno.ENOMEM))
        self._format = config["format"]

    def start(self):
        if _SHORT_OF_MEMORY == "start":
            raise RuntimeError("Failed to start camera: Cannot allocate memory")
        self._started = True

    def set_controls(self, controls):
        if unknown := controls.keys() - self.camera_controls.keys():
            raise RuntimeError(f"Control {unknown} is not advertised by libcamera")
        self._controls.update(controls)

    def autofocus_cycle(self, wait=None):
        self._wait(wait)
        self._controls["AfMode"] = 1
        self._events.append("autofocus")
        return True

    def capture_metadata(self, wait=None):
        self._wait(wait)
        metered = round(1e6 / self._scene.mean())
        return {
            "LensPosition": 4.5,
            "ExposureTime": metered,
            "AnalogueGain": 1.0,
            "ColourGains": (2, 1.5),
        }

    def capture_request(self, wait=None, flush=None):
        self._wait(wait)
        assert flush, "a frame exposed before the call"
        self._held += 1
        self._scene = cv2.imread(str(FOLDER / "scene.png"))
        return self

    def make_array(self, _stream):
        return self._scene if self._format == "RGB888" else self._scene[..., ::-1]

    def release(self):
        self._held -= 1

    def cancel_all_and_flush(self):
        self._events.append("cancelled")

    def close(self):
        with (FOLDER / "taken.jsonl").open("a") as log:
            print(
                json.dumps({**self._controls, "events": self._events, "held": self._held}), file=log
            )

    def _wait(self, wait):
        assert self._started
        if (FOLDER / "hang").exists():
            time.sleep(3600 if (FOLDER / "hang").read_text() == "for ever" else wait or 3600)
            raise concurrent.futures.TimeoutError
