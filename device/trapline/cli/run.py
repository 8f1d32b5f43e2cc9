"""`trapline run`"""

import logging
import signal
from argparse import Namespace
from zoneinfo import ZoneInfo

from trapline.cameras.folder import SETTLE_S, FolderCamera
from trapline.cli import SOME_FAILED, SUCCESS
from trapline.config import TrapConfig
from trapline.errors import ConfigError
from trapline.files import find_photos
from trapline.settings import load_settings
from trapline.trap import open_trap

log = logging.getLogger(__name__)


def run(args: Namespace) -> int:
    config = load_settings(
        TrapConfig,
        args.config,
        trap_id=args.trap_id,
        state=args.state,
        model=args.model,
        camera={"source": args.source},
        mqtt={"broker": args.broker},
    )
    source = config.camera.source
    if source is None:
        raise ConfigError("give a folder of photos with --source, or camera.source in the config")
    if not source.is_dir():
        raise ConfigError(f"the source {source} is not a folder")
    if not find_photos(source):
        log.warning("%s holds no photos", source)

    with open_trap(config) as trap:
        for name in (signal.SIGINT, signal.SIGTERM):
            signal.signal(name, lambda *_: trap.stop())
        log.info("trap %s reads %s and stores in %s", config.trap_id, source, config.state)
        log.info("the time zone is %s", config.timezone)
        if not config.mqtt.broker:
            log.info("no broker is set, so messages are stored and not sent")
        settle_s = 0 if args.until_done else SETTLE_S
        camera = FolderCamera(
            source, ZoneInfo(config.timezone), trap.ledger.frames.is_done, settle_s
        )
        trap.run(camera, args.until_done)
    # A service that is told to stop has not failed, whatever it skipped on the way.
    return SOME_FAILED if args.until_done and trap.had_failures else SUCCESS
