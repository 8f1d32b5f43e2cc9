"""Make this Python answer as JetPack 6's does. `make jetpack` puts it in a Python of its own."""

import platform
import sys
import sysconfig

# What a dependency's markers ask. pip still takes the wheels that run on this machine.
platform.machine = lambda: "aarch64"
platform.release = lambda: "5.15.148-tegra"
# Ubuntu builds Python with this setting, so each new environment gets the pip that is kept there.
sysconfig.get_config_vars()["WHEEL_PKG_DIR"] = f"{sys.base_prefix}/share/python-wheels"
