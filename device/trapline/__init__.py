"""Count insects on sticky cards."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from trapline.errors import BundleError, PhotoError, TraplineError
    from trapline.vision.counter import Counter
    from trapline.vision.results import Insect, PhotoCount

# ONNX Runtime reads this as it is imported; its own switch still leaves a device ID and events.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

__version__ = "0.5.0"
__all__ = ["BundleError", "Counter", "Insect", "PhotoCount", "PhotoError", "TraplineError"]

# Loaded on first use, so that `trapline --help` does not wait for NumPy and OpenCV.
_MODULES = {
    "BundleError": "errors",
    "Counter": "vision.counter",
    "Insect": "vision.results",
    "PhotoCount": "vision.results",
    "PhotoError": "errors",
    "TraplineError": "errors",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'trapline' has no attribute {name!r}")
    return getattr(import_module(f"trapline.{_MODULES[name]}"), name)
