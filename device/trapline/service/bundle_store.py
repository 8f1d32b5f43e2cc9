"""The bundles installed in a state folder. One small file says which is in use."""

import shutil
import uuid
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock
from pydantic import Field, ValidationError

from trapline.bundle import STARTER, bundle_files, load_bundle
from trapline.config import TrapConfig
from trapline.errors import BundleError
from trapline.files import make_folder, sync_folder, write_whole
from trapline.settings import Strict

_STARTER = "starter"
_NAME = r"^(starter|[0-9a-f]{32})$"


class Choice(Strict):
    current: str = Field(default=_STARTER, pattern=_NAME)
    previous: str | None = Field(default=None, pattern=_NAME)


class BundleStore:
    def __init__(self, state: Path) -> None:
        self._folder = state / "models"
        self._choice = self._folder / "choice.json"

    def current(self) -> Path:
        return self._path(self._read().current)

    def previous(self) -> Path | None:
        name = self._read().previous
        return self._path(name) if name else None

    def install(self, bundle: Path, prove: Callable[[Path], object]) -> None:
        """Copy a bundle, `prove` that the copy runs, and only then switch to it."""
        manifest = load_bundle(bundle).manifest
        with self._lock():
            try:
                in_use = load_bundle(self.current()).manifest
                previous = self._read().current
            except BundleError:
                # Installing is how a damaged bundle is mended; it is no use to go back to.
                in_use, previous = None, _STARTER
            if in_use == manifest:
                return
            copy = self._folder / uuid.uuid4().hex
            try:
                copy.mkdir()
                for name in bundle_files(manifest):
                    write_whole(copy / name, (bundle / name).read_bytes())
                sync_folder(self._folder)
                prove(copy)
            except BaseException:
                shutil.rmtree(copy, ignore_errors=True)
                raise
            self._write(Choice(current=copy.name, previous=previous))

    def use_starter(self) -> None:
        """Switch to the starter. It is not copied, so that an upgrade brings its own."""
        with self._lock():
            try:
                in_use = self._read().current
            except BundleError:
                self._write(Choice())
            else:
                if in_use != _STARTER:
                    self._write(Choice(previous=in_use))

    def roll_back(self) -> None:
        """Go back to the bundle before, if it is whole. Doing it again goes forward."""
        with self._lock():
            choice = self._read()
            if choice.previous is None:
                raise BundleError("no bundle has been installed, so there is none to go back to")
            load_bundle(self._path(choice.previous))
            self._write(Choice(current=choice.previous, previous=choice.current))

    def _lock(self) -> FileLock:
        make_folder(self._folder)
        return FileLock(self._folder / "lock")

    def _path(self, name: str) -> Path:
        return STARTER if name == _STARTER else self._folder / name

    def _read(self) -> Choice:
        try:
            return Choice.model_validate_json(self._choice.read_bytes())
        except FileNotFoundError:
            return Choice()
        except ValidationError:
            raise BundleError(f"{self._choice} is damaged; install the bundle again") from None

    def _write(self, choice: Choice) -> None:
        write_whole(self._choice, choice.model_dump_json().encode())
        for folder in self._folder.glob("[0-9a-f]" * 32):
            if folder.name not in (choice.current, choice.previous):
                shutil.rmtree(folder)


def chosen_bundle(config: TrapConfig) -> Path:
    return config.model or BundleStore(config.state).current()
