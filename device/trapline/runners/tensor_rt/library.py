"""TensorRT's module, with its messages in our log and its quiet failures made loud."""

import logging
from collections import deque
from functools import cache
from importlib import import_module
from typing import Any, TypeVar

from trapline.runners import BackendError

log = logging.getLogger(__name__)

OLDEST = (10, 3)

Result = TypeVar("Result")


def import_nvidia(name: str, remedy: str) -> Any:
    try:
        return import_module(name)
    except (ImportError, OSError) as error:
        raise BackendError(f"{name} cannot be imported ({error}); {remedy}") from error


class Library:
    def __init__(self, module: Any) -> None:
        self.trt = module
        self.version: str = module.__version__
        errors: deque[str] = deque(maxlen=3)

        class Logger(module.ILogger):
            def log(self, severity: Any, message: str) -> None:
                if int(severity) <= int(module.ILogger.Severity.ERROR):
                    errors.append(message[:300])
                if int(severity) <= int(module.ILogger.Severity.WARNING):
                    log.warning("TensorRT: %s", message)

        self.logger, self._errors = Logger(), errors

    @property
    def has_fp16_flag(self) -> bool:
        """Return whether the builder can lower a graph to FP16, as it cannot from TensorRT 11."""
        return hasattr(self.trt.BuilderFlag, "FP16")

    def check(self, result: Result, doing: str) -> Result:
        """Return a result, or raise with the logged cause if it is TensorRT's None or False."""
        causes = "; ".join(self._errors)
        self._errors.clear()
        if result is None or result is False:
            raise BackendError(f"TensorRT failed to {doing}" + (f": {causes}" if causes else ""))
        return result


def open_library() -> Library:
    module = import_nvidia(
        "tensorrt",
        "on a Jetson it comes with JetPack, and the environment needs --system-site-packages",
    )
    if tuple(map(int, module.__version__.split(".")[:2])) < OLDEST:
        raise BackendError(
            f"TensorRT {module.__version__} is too old; 10.3 (JetPack 6.1) or later is needed"
        )
    return _library_of(module)


@cache
def _library_of(module: Any) -> Library:
    # TensorRT goes on using the first logger that a process gives it, so that one must live on.
    return Library(module)
