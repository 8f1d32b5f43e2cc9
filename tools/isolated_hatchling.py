"""Build with Hatchling, and with the versions of its dependencies that pip fetched for it.

In an environment that sees the system's packages, JetPack 6's pip (22.0.2) puts those first, and
Hatchling fails on an old `packaging` or `pathspec`.
"""

import site
import sys

_SYSTEM = {*site.getsitepackages([sys.base_prefix]), site.getusersitepackages()}
sys.path.sort(key=lambda folder: folder in _SYSTEM)

from hatchling.build import *  # noqa: E402, F403
