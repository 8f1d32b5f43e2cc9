"""The trap's settings, from `--config` and whichever other options a command has."""

from argparse import Namespace
from pathlib import Path

from trapline.config import TrapConfig
from trapline.config.source import Source
from trapline.errors import ConfigError
from trapline.settings import load_settings


def config_of(args: Namespace) -> TrapConfig:
    given = vars(args).get
    try:
        source = None if given("source") is None else Source.parse(args.source, Path())
    except ValueError as error:
        raise ConfigError(f"--source: {error}") from None
    return load_settings(
        TrapConfig,
        args.config,
        trap_id=given("trap_id"),
        state=args.state,
        model=given("model"),
        camera={"source": source},
        mqtt={"broker": given("broker")},
        web={"listen": given("web")},
    )
