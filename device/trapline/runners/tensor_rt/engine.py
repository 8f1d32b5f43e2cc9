"""Run one engine."""

import math

import numpy as np

from trapline.arrays import Floats, Pixels
from trapline.runners import BackendError
from trapline.runners.probe import Shape
from trapline.runners.tensor_rt.gpu import Buffer, Gpu


class EngineRunner:
    """Runs an engine with buffers made once, for the largest batch. A longer one goes in parts."""

    def __init__(self, gpu: Gpu, plan: bytes, largest: Shape) -> None:
        self._gpu, self._largest = gpu, largest
        trt, check = gpu.library.trt, gpu.library.check
        runtime = trt.Runtime(gpu.library.logger)
        engine = check(runtime.deserialize_cuda_engine(plan), "load the engine")
        self._context = check(engine.create_execution_context(), "make an execution context")
        # Set after the context, so that they are released after it, as TensorRT demands.
        self._engine, self._runtime = engine, runtime

        names = [engine.get_tensor_name(index) for index in range(engine.num_io_tensors)]
        names.sort(key=lambda name: engine.get_tensor_mode(name) != trt.TensorIOMode.INPUT)
        types = [engine.get_tensor_dtype(name) for name in names]
        if types != [trt.DataType.UINT8, trt.DataType.FLOAT]:
            raise BackendError(f"the engine must turn bytes into FP32, but has the tensors {types}")
        self._input, self._output = names
        self._pixels = Buffer(gpu, math.prod(largest), np.uint8)
        self._results = Buffer(gpu, math.prod(self._set_shape(largest)), np.float32)
        for name, buffer in zip(names, (self._pixels, self._results), strict=True):
            check(self._context.set_tensor_address(name, buffer.address), f"bind {name}")

    def __call__(self, batch: Pixels) -> Floats:
        step = self._largest[0]
        with self._gpu.lock:
            parts = [self._run(batch[start : start + step]) for start in range(0, len(batch), step)]
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

    def _run(self, batch: Pixels) -> Floats:
        shape = self._set_shape(batch.shape)
        count = math.prod(shape)
        np.copyto(self._pixels.host[: batch.size].reshape(batch.shape), batch, casting="no")
        self._pixels.upload(batch.size)
        started = self._context.execute_async_v3(int(self._gpu.stream))
        self._gpu.library.check(started, "run the engine")
        self._results.download(count)
        self._gpu.call("cudaStreamSynchronize", self._gpu.stream)
        # A copy, since the next batch overwrites the buffer.
        results = self._results.host[:count].reshape(shape).copy()
        # NaN is below every threshold, so it would pass for an empty card.
        if not np.isfinite(results).all():
            raise BackendError("the engine's output is not finite, as after an overflow in FP16")
        return results

    def _set_shape(self, shape: Shape) -> Shape:
        """Set the input's shape, and return the output's."""
        accepted = self._context.set_input_shape(self._input, shape)
        self._gpu.library.check(accepted, f"take a batch of the shape {shape}")
        dims = self._context.get_tensor_shape(self._output)
        # An invalid shape has -1 dimensions, on which len() raises.
        known = dims.__len__() > 0 and min(tuple(dims)) > 0
        self._gpu.library.check(known, f"work out the output's shape for {shape}")
        return tuple(dims)
