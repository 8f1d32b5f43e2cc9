"""A one-class YOLO that finds every insect."""

import os

# ultralytics reads these as it loads: no analytics, version checks or pip installs.
os.environ["YOLO_OFFLINE"] = "1"
os.environ["YOLO_AUTOINSTALL"] = "false"
os.environ.setdefault("YOLO_VERBOSE", "false")
