"""Load the trap's model beside its loop: building a TensorRT engine takes minutes."""

import threading
import time
from concurrent.futures import Future
from pathlib import Path

from trapline.backoff import Backoff
from trapline.config import TrapConfig
from trapline.errors import BundleError
from trapline.service.bundle_store import chosen_bundle
from trapline.vision.model import Model

_FIRST_PAUSE_S, _LONGEST_PAUSE_S = 10.0, 3600.0
_MAX_LOAD_S = 3600.0


def load_model(config: TrapConfig, bundle: Path) -> Model:
    return Model(bundle, config.backend, config.state / "engines")


class Loader:
    """Loads the chosen bundle, and again after a pause while it fails or falls back to the CPU."""

    def __init__(self, config: TrapConfig) -> None:
        self._config = config
        self._bundle: Path | None = None
        # None until the chosen bundle has loaded.
        self._model: Model | None = None
        self._loading: Future[Model] | None = None
        self._retry, self._give_up_s = Backoff(_FIRST_PAUSE_S, _LONGEST_PAUSE_S), 0.0

    def poll(self) -> Model | None:
        """Return a newly loaded model once it is ready, or raise why it is not."""
        if self._loading is None:
            self._start_if_due()
        loading = self._loading
        if loading is None or not (loading.done() or time.monotonic() > self._give_up_s):
            return None
        self._loading = None
        self._retry.note_try()
        if not loading.done():
            raise BundleError("the model has not loaded in an hour")
        if self._model and (loading.exception() or loading.result().fallback):
            # Another try at the GPU has gained nothing.
            return None
        self._model = loading.result()
        return self._model

    def _start_if_due(self) -> None:
        # If the choice cannot be read, whatever it says afterwards is news.
        before, self._bundle = self._bundle, None
        self._bundle = chosen_bundle(self._config)
        if self._bundle != before:
            self._model = None
            self._retry.reset()
        elif (self._model and not self._model.fallback) or not self._retry.is_due():
            return
        self._loading, self._give_up_s = Future(), time.monotonic() + _MAX_LOAD_S
        # A daemon, so that the trap can stop in the middle of a build.
        threading.Thread(target=self._load, args=(self._bundle, self._loading), daemon=True).start()

    def _load(self, bundle: Path, outcome: "Future[Model]") -> None:
        try:
            outcome.set_result(load_model(self._config, bundle))
        except Exception as error:
            outcome.set_exception(error)
