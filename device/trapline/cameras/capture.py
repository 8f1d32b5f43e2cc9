"""The process that takes one photo: a JSON request in; a JSON line and a NumPy array out."""

import io
import json
import os
import signal
import sys
from dataclasses import dataclass
from typing import Any

import numpy as np

from trapline.errors import CameraError


@dataclass(frozen=True)
class Request:
    kind: str
    target: str
    size: list[int] | None
    focus_cm: float | None
    warm_up_s: float
    deadline_s: float
    # The capture brings these up to date.
    locks: dict[str, Any]


def main() -> None:
    request = Request(**json.load(sys.stdin))
    # Drivers print to standard output too.
    answer = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    # If the trap is killed, nothing else would make this let go of the camera.
    signal.alarm(round(request.deadline_s) + 10)
    if request.kind == "picamera2":
        from trapline.cameras.pi import capture
    else:
        from trapline.cameras.opencv import capture
    array = io.BytesIO()
    try:
        np.save(array, capture(request))
        head: dict[str, Any] = {"locks": request.locks}
    except CameraError as error:
        head = {"error": str(error)}
    with answer:
        answer.write(json.dumps(head).encode() + b"\n")
        answer.write(array.getbuffer())


if __name__ == "__main__":
    main()
