"""A Jetson's CSI camera, which picks its mode as nvarguscamerasrc's source does.

FAKE_CAMERA names a folder. Its modes.json lists the sensor's modes as width, height and rate, and
its file `hang` does as it says. Each start is appended to started.jsonl there.
"""

import json
import os
import re
import time
from pathlib import Path

import numpy as np

FOLDER = Path(os.environ["FAKE_CAMERA"])


def start(pipeline):
    """Return the size of the pictures, or None if there will be none."""
    asked = {"width": 1920, "height": 1080, "framerate": 30}
    asked |= {name: int(number) for name, number in re.findall(r"([\w-]+)=(\d+)", pipeline)}
    modes = json.loads((FOLDER / "modes.json").read_text())
    if (FOLDER / "hang").exists():
        time.sleep(3600)
    # With a display that it may not use, NVIDIA's EGL does not start.
    if asked["sensor-id"] or not modes or "DISPLAY" in os.environ:
        return None
    print("GST_ARGUS: Available Sensor modes :")
    for width, height, fps in modes:
        rate = f"{fps:f}".replace(".", ",")
        print(f"GST_ARGUS: {width} x {height} FR = {rate} fps Duration = {round(1e9 / fps)} ;\n")
    wanted = asked["width"], asked["height"], asked["framerate"]
    fitting = [mode for mode in modes if np.greater_equal(mode, wanted).all()]
    mode = min(reversed(fitting), key=lambda mode: mode[0], default=modes[0])
    if "sensor-mode" in asked:
        mode = modes[asked["sensor-mode"]]
    with (FOLDER / "started.jsonl").open("a") as log:
        print(json.dumps(mode), file=log)
    return wanted[:2] if asked["framerate"] <= round(mode[2]) else None


class VideoCapture:
    def __init__(self, pipeline, _backend):
        self._size = start(pipeline)

    def isOpened(self):
        return self._size is not None

    def retrieve(self):
        return True, np.zeros((*self._size[::-1], 3), np.uint8)

    def release(self):
        self._size = None

    grab, read = isOpened, retrieve
