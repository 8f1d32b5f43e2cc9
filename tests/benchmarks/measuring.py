"""Peak memory, on Linux."""

import re
from pathlib import Path


def peak_mb(status):
    return int(re.search(r"VmHWM:\s+(\d+)", status)[1]) * 1024 / 1e6


def own_peak_mb():
    """The figure that a parent gets for its child includes the parent's own."""
    return peak_mb(Path("/proc/self/status").read_text())
