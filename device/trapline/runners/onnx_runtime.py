"""Run a network with ONNX Runtime on the CPU."""

import os
from functools import cache
from pathlib import Path

import numpy as np
import onnxruntime

from trapline.arrays import Floats, Pixels
from trapline.errors import BundleError

NAME = f"onnxruntime {onnxruntime.__version__}"


@cache
def _share_one_arena() -> None:
    """Keep one pool of memory for all networks. Fresh memory for each run would double its time."""
    kind, memory = onnxruntime.OrtAllocatorType.ORT_ARENA_ALLOCATOR, onnxruntime.OrtMemType.DEFAULT
    onnxruntime.create_and_register_allocator(
        onnxruntime.OrtMemoryInfo("Cpu", kind, 0, memory), None
    )


class OnnxRunner:
    def __init__(self, graph: Path) -> None:
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        if hasattr(os, "sched_getaffinity"):
            # The default counts the machine's cores, even those this process may not use.
            options.intra_op_num_threads = len(os.sched_getaffinity(0))
        # Threads left spinning would take cores from decoding and from the other network.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        # A memory plan is kept for every input shape, and photos come in many.
        options.enable_mem_pattern = False
        _share_one_arena()
        options.add_session_config_entry("session.use_env_allocators", "1")
        try:
            self._session = onnxruntime.InferenceSession(
                graph.read_bytes(), options, providers=["CPUExecutionProvider"]
            )
            self._input = self._session.get_inputs()[0].name
        except Exception as error:  # ONNX Runtime's errors have no base class of their own.
            raise BundleError(f"{NAME} cannot load {graph}: {error}") from error
        # The session would keep the whole file, only to load it again on another provider.
        self._session.disable_fallback()
        self._session._model_bytes = None

    def __call__(self, batch: Pixels) -> Floats:
        return self._session.run(None, {self._input: np.ascontiguousarray(batch)})[0]
