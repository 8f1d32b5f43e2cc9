"""A one-class YOLO that finds every insect."""

import os
from importlib import import_module

from PIL import Image

# ultralytics reads these as it loads: no analytics, version checks or pip installs.
os.environ["YOLO_OFFLINE"] = "1"
os.environ["YOLO_AUTOINSTALL"] = "false"
os.environ.setdefault("YOLO_VERBOSE", "false")

# It also replaces Image.open with one that answers any bad photo by importing a HEIF plugin.
_pillow_open = Image.open
import_module("ultralytics")
Image.open = _pillow_open
