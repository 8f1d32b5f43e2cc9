"""`trapline run`"""

import logging
import signal
from argparse import Namespace
from contextlib import nullcontext
from pathlib import Path

from trapline.cameras.opening import open_camera, source_of
from trapline.cli import SOME_FAILED, SUCCESS
from trapline.cli.options import config_of
from trapline.files import walk_photos
from trapline.service.startup import open_trap
from trapline.service.trap import Trap
from trapline.web.page.host import host_page

log = logging.getLogger(__name__)


def stop_on_signals(trap: Trap) -> None:
    for name in (signal.SIGINT, signal.SIGTERM):
        signal.signal(name, lambda *_: trap.stop())


def run(args: Namespace) -> int:
    config = config_of(args)
    source = source_of(config)
    folder = Path(source.target)
    if source.kind == "path" and folder.is_dir() and not any(walk_photos(folder)):
        log.warning("%s holds no photos", source)

    with open_trap(config) as trap:
        stop_on_signals(trap)
        log.info("trap %s reads %s and stores in %s", config.trap_id, source, config.state)
        log.info("the time zone is %s", config.timezone)
        if not config.mqtt.broker:
            log.info("no broker is set, so messages are stored and not sent")
        camera = open_camera(config, trap.is_done, args.until_done)
        # A batch ends before anyone could look, so it has a page only if one is asked for.
        is_wanted = config.web.listen or not args.until_done
        with host_page(config, trap.live_state) if is_wanted else nullcontext():
            trap.run(camera, args.until_done)
    # A service that is told to stop has not failed, whatever it skipped on the way.
    return SOME_FAILED if args.until_done and trap.had_failures else SUCCESS
