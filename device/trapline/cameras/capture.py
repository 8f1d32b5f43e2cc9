"""The process that takes photos: a JSON request in; for each, a JSON line and its pixels out."""

import json
import os
import signal
import sys
from contextlib import closing
from itertools import islice
from typing import IO, Any

import numpy as np

from trapline.arrays import Pixels
from trapline.cameras.request import Request
from trapline.errors import CameraError


def main() -> None:
    request = Request(**json.load(sys.stdin))
    # Drivers print to standard output too.
    answer = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    # If the trap is killed, nothing else would make this let go of the camera.
    signal.alarm(round(request.deadline_s) + 10)
    if request.kind == "picamera2":
        from trapline.cameras.pi import pictures
    else:
        from trapline.cameras.opencv import pictures
    with answer:
        try:
            with closing(pictures(request)) as source:
                for pixels in source if request.endless else islice(source, 1):
                    _send(answer, {"locks": request.locks}, pixels)
                    signal.alarm(round(request.deadline_s) + 10)
        except CameraError as error:
            _send(answer, {"error": str(error)})
        except Exception as error:  # Nobody would see a traceback, since standard error is dropped.
            # The text of a stream's error may quote its password.
            cause = type(error).__name__ if request.kind == "stream" else repr(error)
            _send(answer, {"error": f"its driver failed with {cause}"})


def _send(answer: IO[bytes], head: dict[str, Any], pixels: Pixels | None = None) -> None:
    array = np.ascontiguousarray(() if pixels is None else pixels)
    head = {**head, "shape": array.shape, "dtype": array.dtype.str}
    answer.write(json.dumps(head).encode() + b"\n")
    answer.write(array.data)
    answer.flush()


if __name__ == "__main__":
    main()
