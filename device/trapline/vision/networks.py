"""Put a bundle's networks on the best back end, and on the CPU when that one fails."""

import logging
import platform
from collections.abc import Mapping
from importlib.util import find_spec
from pathlib import Path
from typing import get_args

import numpy as np

from trapline.arrays import Floats, Pixels
from trapline.bundle import NETWORKS, Bundle, Network, graph_file
from trapline.errors import BundleError, ConfigError, TraplineError
from trapline.runners import Backend, BackendError, Runner, onnx_runtime
from trapline.runners.onnx_runtime import OnnxRunner
from trapline.vision.scale import GRID_PX

log = logging.getLogger(__name__)

_JETSON_RELEASE = Path("/etc/nv_tegra_release")


class Networks:
    def __init__(self, bundle: Bundle, backend: Backend, engines: Path | None) -> None:
        if backend not in get_args(Backend):
            raise ConfigError(f"backend is {backend!r}; use one of {', '.join(get_args(Backend))}")
        self.backend = onnx_runtime.NAME
        self.fallback: str | None = None
        self._may_fall_back = backend == "auto"
        # Loaded in any case: a fall back must not depend on files that may since have gone.
        self._cpu = {network: _on_cpu(bundle, network) for network in NETWORKS}
        self._gpu: Mapping[Network, Runner] = {}
        if backend == "tensorrt" or (backend == "auto" and _expects_tensorrt()):
            from trapline.runners.tensor_rt.load import load_engines
            from trapline.vision.probes import probe_of

            try:
                probes = {
                    one: probe_of(one, bundle.manifest, OnnxRunner(bundle.folder / graph_file(one)))
                    for one in NETWORKS
                }
                self.backend, self._gpu = load_engines(bundle, engines, probes)
            except Exception as error:  # The bindings raise built-in errors of every kind.
                self._fall_back(error)

    def run(self, network: Network, batch: Pixels) -> Floats:
        if runner := self._gpu.get(network):
            try:
                return runner(batch)
            except Exception as error:
                self._fall_back(error)
        return self._cpu[network](batch)

    def _fall_back(self, error: Exception) -> None:
        cause = str(error) if isinstance(error, TraplineError) else repr(error)
        if not self._may_fall_back:
            raise BackendError(f"TensorRT cannot be used: {cause}") from error
        # Both networks go: most CUDA errors spoil the process's whole context.
        self.backend, self.fallback, self._gpu = onnx_runtime.NAME, cause, {}
        log.error("TensorRT cannot be used, so the networks run on the CPU: %s", cause)


def _expects_tensorrt() -> bool:
    # A mere folder of that name imports too, but has no origin.
    installed = getattr(find_spec("tensorrt"), "origin", None) is not None
    return installed or "tegra" in platform.release() or _JETSON_RELEASE.exists()


def _on_cpu(bundle: Bundle, network: Network) -> Runner:
    """Load a graph, and see that it takes and gives what the manifest says."""
    variants = bundle.variants(network, "cpu")
    graph = bundle.folder / (variants[0].file if variants else graph_file(network))
    runner = OnnxRunner(graph)
    side = GRID_PX if network == "detector" else bundle.manifest.classifier.crop_px
    try:
        shape = runner(np.zeros((1, side, side, 3), np.uint8)).shape
    except Exception as error:
        raise BundleError(f"{graph} does not run on {side} x {side} pixels: {error}") from error
    if network == "detector" and shape[:-1] != (1, 5):
        raise BundleError(f"{graph} is no detector: its output has the shape {shape}")
    if network == "classifier" and len(shape) != 3:
        raise BundleError(f"{graph} is no classifier: its output has the shape {shape}")
    # Names that do not line up with the outputs would go to the wrong insects.
    listed = len(bundle.manifest.species)
    if network == "classifier" and shape[-1] != listed:
        raise BundleError(f"{bundle.folder} lists {listed} species, but its model has {shape[-1]}")
    return runner
