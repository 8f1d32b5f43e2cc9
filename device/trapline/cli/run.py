"""`trapline run`"""

import logging
import signal
from argparse import Namespace
from contextlib import nullcontext
from pathlib import Path

from trapline.cameras.opening import open_camera, source_of
from trapline.cameras.source import Source
from trapline.cli import SOME_FAILED, SUCCESS
from trapline.config import TrapConfig
from trapline.errors import ConfigError
from trapline.files import find_photos
from trapline.service.startup import open_trap
from trapline.settings import load_settings
from trapline.trap import Trap
from trapline.web.page.host import host_page

log = logging.getLogger(__name__)


def config_of(args: Namespace) -> TrapConfig:
    try:
        source = None if args.source is None else Source.parse(args.source, Path())
    except ValueError as error:
        raise ConfigError(f"--source: {error}") from None
    return load_settings(
        TrapConfig,
        args.config,
        trap_id=args.trap_id,
        state=args.state,
        model=args.model,
        camera={"source": source},
        mqtt={"broker": args.broker},
        web={"listen": getattr(args, "web", None)},
    )


def stop_on_signals(trap: Trap) -> None:
    for name in (signal.SIGINT, signal.SIGTERM):
        signal.signal(name, lambda *_: trap.stop())


def run(args: Namespace) -> int:
    config = config_of(args)
    source = source_of(config)
    if (
        source.kind == "path"
        and (folder := Path(source.target)).is_dir()
        and not find_photos(folder)
    ):
        log.warning("%s holds no photos", source)

    with open_trap(config) as trap:
        stop_on_signals(trap)
        log.info("trap %s reads %s and stores in %s", config.trap_id, source, config.state)
        log.info("the time zone is %s", config.timezone)
        if not config.mqtt.broker:
            log.info("no broker is set, so messages are stored and not sent")
        camera = open_camera(config, trap.frames.is_done, args.until_done)
        # A batch ends before anyone could look, so it has a page only if one is asked for.
        is_wanted = config.web.listen or not args.until_done
        with host_page(config, trap.window) if is_wanted else nullcontext():
            trap.run(camera, args.until_done)
    # A service that is told to stop has not failed, whatever it skipped on the way.
    return SOME_FAILED if args.until_done and trap.had_failures else SUCCESS
