"""Return freed memory to the system. The C library of most Linux systems keeps it otherwise."""

import ctypes
import sys


def give_memory_back() -> None:
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)
