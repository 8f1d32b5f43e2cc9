"""Make the camera that a config names."""

from collections.abc import Callable
from pathlib import Path
from zoneinfo import ZoneInfo

from trapline.cameras import Camera
from trapline.cameras.folder import SETTLE_S, FolderCamera
from trapline.cameras.live import LiveCamera
from trapline.cameras.schedule import Schedule
from trapline.cameras.video import VideoCamera
from trapline.config import TrapConfig
from trapline.config.source import FORMS, Source
from trapline.errors import ConfigError


def source_of(config: TrapConfig) -> Source:
    source = config.camera.source
    if source is None:
        raise ConfigError(f"give --source, or camera.source in the config: {FORMS}")
    if source.kind == "path" and not Path(source.target).exists():
        raise ConfigError(f"the source {source} is not a folder or a file; give {FORMS}")
    return source


def open_camera(config: TrapConfig, is_done: Callable[[str], bool], at_once: bool) -> Camera:
    """Make the camera. With `at_once`, it waits neither for files to settle nor for its hours."""
    source, settings, zone = source_of(config), config.camera, ZoneInfo(config.timezone)
    if source.kind != "path":
        schedule = Schedule(settings.interval_s, None if at_once else settings.hours, zone)
        return LiveCamera(source, settings, schedule)
    path = Path(source.target)
    if path.is_dir():
        return FolderCamera(path, zone, is_done, 0 if at_once else SETTLE_S, settings.date_order)
    return VideoCamera(path, zone, is_done, settings)
