"""Train a detector and a classifier from labelled cards."""

import os

os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
