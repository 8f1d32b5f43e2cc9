"""The GPU through CUDA's runtime: one stream, and buffers on both sides of it."""

import ctypes
import logging
import threading
import weakref
from typing import Any

import numpy as np

from trapline.runners import BackendError
from trapline.runners.tensor_rt.library import import_nvidia, open_library

log = logging.getLogger(__name__)


class Gpu:
    def __init__(self) -> None:
        self.library = open_library()
        self.cuda = import_nvidia(
            "cuda.bindings.runtime", "install cuda-bindings, of the same major version as CUDA"
        )
        device = self.call("cudaGetDeviceProperties", self.call("cudaGetDevice"))
        self.name = f"{device.name.decode()} (compute {device.major}.{device.minor})"
        self.driver: int = self.call("cudaDriverGetVersion")
        self.stream = self.call("cudaStreamCreate")
        self.release_with(self, "cudaStreamDestroy", self.stream)
        # The stream and the buffers serve one batch at a time.
        self.lock = threading.Lock()

    def call(self, function: str, *arguments: Any) -> Any:
        """Call a function of CUDA, raise BackendError if it fails, and return its value if any."""
        status, *values = getattr(self.cuda, function)(*arguments)
        if int(status):
            raise BackendError(f"{function} failed with {status.name}")
        return values[0] if values else None

    def release_with(self, owner: object, function: str, handle: Any) -> None:
        finalizer = weakref.finalize(owner, _release, self.cuda, function, handle)
        # At exit CUDA may be gone already, and the driver takes everything back.
        finalizer.atexit = False


def _release(cuda: Any, function: str, handle: Any) -> None:
    (status,) = getattr(cuda, function)(handle)
    if int(status):
        log.warning("%s failed with %s", function, status.name)


class Buffer:
    """Pinned memory and its twin on the GPU. Copies are done once the stream is synchronised."""

    def __init__(self, gpu: Gpu, count: int, dtype: type[np.generic]) -> None:
        self._gpu = gpu
        size = count * np.dtype(dtype).itemsize
        self._pinned = gpu.call("cudaMallocHost", size)
        gpu.release_with(self, "cudaFreeHost", self._pinned)
        self.address: int = gpu.call("cudaMalloc", size)
        gpu.release_with(self, "cudaFree", self.address)
        memory = (ctypes.c_uint8 * size).from_address(self._pinned)
        self.host = np.ctypeslib.as_array(memory).view(dtype)

    def upload(self, count: int) -> None:
        kind = self._gpu.cuda.cudaMemcpyKind.cudaMemcpyHostToDevice
        self._copy(self.address, self._pinned, count, kind)

    def download(self, count: int) -> None:
        kind = self._gpu.cuda.cudaMemcpyKind.cudaMemcpyDeviceToHost
        self._copy(self._pinned, self.address, count, kind)

    def _copy(self, target: int, source: int, count: int, kind: Any) -> None:
        size = count * self.host.itemsize
        self._gpu.call("cudaMemcpyAsync", target, source, size, kind, self._gpu.stream)
