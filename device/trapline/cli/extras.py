"""Name the extra that a command needs, before its import fails."""

from importlib.util import find_spec

from trapline.errors import ConfigError


def require_extra(extra: str, *modules: str) -> None:
    if missing := [name for name in modules if not find_spec(name)]:
        raise ConfigError(
            f"this command needs the `{extra}` extra (missing: {', '.join(missing)}); "
            f"run pip install '.[{extra}]' in a checkout, or else pip install "
            f"'WHEEL.whl[{extra}]' or 'trapline[{extra}] @ git+URL', as you installed Trapline"
        )
