"""Load the trap's model beside its loop: building a TensorRT engine takes minutes."""

import threading
from concurrent.futures import Future
from pathlib import Path

from trapline.config import TrapConfig
from trapline.model import Model
from trapline.service.models import chosen_bundle


def load_model(config: TrapConfig, bundle: Path) -> Model:
    return Model(bundle, config.backend, config.state / "engines")


class Loader:
    def __init__(self, config: TrapConfig) -> None:
        self._config = config
        self._bundle: Path | None = None
        self._loading: Future[Model] | None = None

    def poll(self) -> Model | None:
        """Return a newly chosen model once it is ready, or raise once why it is not."""
        if self._loading is None and (bundle := chosen_bundle(self._config)) != self._bundle:
            self._bundle, self._loading = bundle, Future()
            # A daemon, so that the trap can stop in the middle of a build.
            threading.Thread(target=self._load, args=(bundle, self._loading), daemon=True).start()
        if self._loading and self._loading.done():
            loaded, self._loading = self._loading, None
            return loaded.result()
        return None

    def _load(self, bundle: Path, outcome: "Future[Model]") -> None:
        try:
            outcome.set_result(load_model(self._config, bundle))
        except Exception as error:
            outcome.set_exception(error)
