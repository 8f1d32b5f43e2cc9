"""A strict stand-in for `tensorrt`, whose engines are ONNX Runtime sessions.

It has only what Trapline may use, checks each argument against its annotation, and fails as the
real one does: quietly. tests/gpu/test_bindings.py holds its names and annotations to the real
bindings, and the runner can call nothing else.
"""
# The annotations are the real bindings' names for types, and are only ever read as text.
# ruff: noqa: F821

import functools
import inspect
import json
import math
import sys
import weakref
from enum import Enum
from importlib.machinery import ModuleSpec
from types import ModuleType, SimpleNamespace

import numpy as np
import onnxruntime

from support import fake_cuda
from support.fake_cuda import require

BUILT_IN = {"buffer": bytes, "Dims": tuple, "tuple": tuple, "int": int, "str": str}


class Constant(Enum):
    """As pybind11's: no integer, until it is asked to be one."""

    def __int__(self):
        return self.value


def install(monkeypatch, version):
    """Put both fakes where `import` finds them, and return their machine."""
    machine = fake_cuda.Machine()
    monkeypatch.setitem(sys.modules, "tensorrt", make_module(machine, version))
    monkeypatch.setitem(sys.modules, "cuda.bindings.runtime", fake_cuda.Runtime(machine))
    return machine


@functools.lru_cache(maxsize=6)
def _session(graph):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.enable_cpu_mem_arena = 1, False
    return onnxruntime.InferenceSession(graph, options)


@functools.lru_cache(maxsize=32)
def _answer(graph, pixels, shape):
    return _session(graph).run(None, {"pixels": np.frombuffer(pixels, np.uint8).reshape(shape)})[0]


def make_module(machine, version):
    module = ModuleType("tensorrt")
    module.__version__, module.__spec__ = version, ModuleSpec("tensorrt", None, origin="fake")
    weak_types = int(version.split(".")[0]) < 11
    # What each build was asked for, and a test's way to spoil the output of what it built.
    machine.builds, machine.spoil = [], lambda build, output: output
    loggers = []

    def failing(name):
        if failed := machine.failing(name):
            loggers[0]().log(module.ILogger.Severity.ERROR, f"{name} went wrong")
        return failed

    def register(logger):
        loggers.append(weakref.ref(logger))
        require(loggers[0]() is logger, "a second logger, which TensorRT would ignore")

    def checked(method):
        signature = inspect.signature(method)

        @functools.wraps(method)
        def call(*arguments, **named):
            for name, value in signature.bind(*arguments, **named).arguments.items():
                if name != "self":
                    kind = signature.parameters[name].annotation
                    wanted = BUILT_IN.get(kind) or getattr(module, kind)
                    require(isinstance(value, wanted), f"{method.__name__}: {name} is no {kind}")
            return method(*arguments, **named)

        return call

    def export(kind):
        """Refuse unknown attributes, as pybind11 does, and arguments of the wrong type."""
        for name, member in list(vars(kind).items()):
            if inspect.isfunction(member) and member.__annotations__:
                setattr(kind, name, checked(member))

        def set_known(self, name, value):
            require(name.startswith("_") or hasattr(kind, name), f"{kind.__name__} has no {name}")
            object.__setattr__(self, name, value)

        kind.__setattr__ = set_known
        setattr(module, kind.__name__, kind)
        return kind

    for name, members in {
        "BuilderFlag": "TF32 FP16 PREFER_PRECISION_CONSTRAINTS" if weak_types else "TF32",
        "DataType": "FLOAT UINT8 INT64",
        "LayerType": "CAST CONVOLUTION ELEMENTWISE SHAPE",
        "MemoryPoolType": "WORKSPACE",
        "NetworkDefinitionCreationFlag": "STRONGLY_TYPED",
        "TensorIOMode": "INPUT OUTPUT",
    }.items():
        setattr(module, name, Constant(name, members, start=int(weak_types)))
    types = module.DataType

    @export
    class ILogger:
        Severity = Constant("Severity", "INTERNAL_ERROR ERROR WARNING INFO", start=0)

        def log(self, severity: "ILogger.Severity", msg: "str") -> "None":
            raise NotImplementedError

    @export
    class ITensor:
        name = dtype = None

        def __init__(self, name, dtype=types.FLOAT):
            self.name, self.dtype = name, dtype

    @export
    class ILayer:
        type = num_inputs = num_outputs = None

        def __init__(self, kind, source, result):
            self.type, self.num_inputs, self.num_outputs = module.LayerType[kind], 2, 1
            self._inputs, self._output, self._output_type = [source, None], result, None

        def get_input(self, index: "int") -> "ITensor":
            return self._inputs[index]

        def get_output(self, index: "int") -> "ITensor":
            return [self._output][index]

        if weak_types:
            precision = None

            def set_output_type(self, index: "int", dtype: "DataType") -> "None":
                self._output_type = dtype

    @export
    class INetworkDefinition:
        num_layers = 0

        def __init__(self, typed):
            self._typed, self._graph = typed, None

        def _fill(self, graph, parser):
            """Whatever the graph, the layers are a sketch of one."""
            self._graph, self._parser = graph, weakref.ref(parser)
            self._input = tensor = ITensor("pixels", types.UINT8)
            self._layers = []
            for kind, name in [
                ("CAST", "cast"),
                ("ELEMENTWISE", "normalise"),
                ("CONVOLUTION", "first"),
                ("ELEMENTWISE", "activate"),
                ("CONVOLUTION", "last"),
                ("ELEMENTWISE", "decode"),
            ]:
                self._layers.append(ILayer(kind, tensor, tensor := ITensor(name)))
            self._layers.append(ILayer("SHAPE", tensor, ITensor("shape", types.INT64)))
            self.num_layers = len(self._layers)

        def get_input(self, index: "int") -> "ITensor":
            return [self._input][index]

        def get_layer(self, index: "int") -> "ILayer":
            return self._layers[index]

    @export
    class ParserError:
        def desc(self) -> "str":
            return "parse went wrong"

    @export
    class OnnxParser:
        num_errors = 0

        def __init__(self, network: "INetworkDefinition", logger: "ILogger") -> "None":
            self._network = network

        def parse(self, model: "buffer") -> "bool":
            self.num_errors = int(machine.failing("parse"))
            if not self.num_errors:
                self._network._fill(model, self)
            return not self.num_errors

        def get_error(self, index: "int"):
            require(index < self.num_errors, "no such error")
            return ParserError()

    @export
    class IOptimizationProfile:
        def set_shape(self, input: "str", min: "Dims", opt: "Dims", max: "Dims") -> "None":
            require(input == "pixels", "no such input")
            require(all(a <= b <= c for a, b, c in zip(min, opt, max, strict=True)), "disorder")
            self._range = min, max

    @export
    class IBuilderConfig:
        def __init__(self):
            self._flags, self._range = ["TF32"], None

        def set_flag(self, flag: "BuilderFlag") -> "None":
            self._flags.append(flag.name)

        def clear_flag(self, flag: "BuilderFlag") -> "None":
            self._flags.remove(flag.name)

        def set_memory_pool_limit(self, pool: "MemoryPoolType", pool_size: "int") -> "None":
            require(pool_size > 0, "no workspace")

        def add_optimization_profile(self, profile: "IOptimizationProfile") -> "int":
            if failing("add_optimization_profile"):
                return -1
            self._range = profile._range
            return 0

    @export
    class Builder:
        def __init__(self, logger: "ILogger") -> "None":
            register(logger)

        def create_network(self, flags: "int") -> "INetworkDefinition":
            typed = flags >> int(module.NetworkDefinitionCreationFlag.STRONGLY_TYPED) & 1
            return None if failing("create_network") else INetworkDefinition(typed)

        def create_builder_config(self) -> "IBuilderConfig":
            return None if failing("create_builder_config") else IBuilderConfig()

        def create_optimization_profile(self) -> "IOptimizationProfile":
            return None if failing("create_optimization_profile") else IOptimizationProfile()

        def build_serialized_network(
            self, network: "INetworkDefinition", config: "IBuilderConfig"
        ) -> "IHostMemory":
            require(network._graph and network._parser(), "no graph, or its parser is gone")
            require(config._range, "dynamic shapes need a profile")
            pinned = [
                layer._output.name
                for layer in network._layers
                if getattr(layer, "precision", None) == layer._output_type == types.FLOAT
            ]
            lowered = pinned or "FP16" in config._flags
            require(not (network._typed and lowered), "the types are the graph's own")
            if failing("build_serialized_network"):
                return None
            build = {"flags": config._flags, "fp32": pinned, "range": config._range}
            build |= {"for": [version, machine.device.minor], "bytes": len(network._graph)}
            machine.builds.append(SimpleNamespace(**build))
            return memoryview(json.dumps(build).encode() + b"\n" + network._graph)

    @export
    class IExecutionContext:
        def __init__(self, engine):
            self._engine, self._shape, self._addresses = weakref.ref(engine), None, {}

        def set_input_shape(self, name: "str", shape: "tuple") -> "bool":
            require(name == "pixels", "no such input")
            low, high = self._engine()._build.range
            fits = all(a <= b <= c for a, b, c in zip(low, shape, high, strict=True))
            if failing("set_input_shape") or not fits:
                return False
            self._shape = shape
            return True

        def _output_shape(self):
            return _answer(self._engine()._graph, bytes(math.prod(self._shape)), self._shape).shape

        def get_tensor_shape(self, name: "str") -> "Dims":
            require(name == "output", "no such output")
            return (-1, -1, -1) if failing("get_tensor_shape") else self._output_shape()

        def set_tensor_address(self, name: "str", memory: "int") -> "bool":
            if not (failed := failing("set_tensor_address")):
                self._addresses[name] = memory
            return not failed

        def execute_async_v3(self, stream_handle: "int") -> "bool":
            engine, shape, addresses = self._engine(), self._shape, self._addresses
            require(engine and engine._runtime(), "the engine or its runtime is gone")
            require(addresses.keys() == {"pixels", "output"}, "a tensor has no address")
            pixels = machine.at(machine.memory, addresses["pixels"], math.prod(shape))
            size = 4 * math.prod(self._output_shape())
            results = machine.at(machine.memory, addresses["output"], size)

            def run(graph=engine._graph, build=engine._build):
                results[:] = machine.spoil(build, _answer(graph, bytes(pixels), shape)).tobytes()

            run.addresses = addresses.values()
            if not (failed := failing("execute_async_v3")):
                machine.enqueue(stream_handle, run)
            return not failed

    @export
    class ICudaEngine:
        num_io_tensors = 2

        def __init__(self, runtime, build, graph):
            self._runtime, self._build, self._graph = weakref.ref(runtime), build, graph

        def get_tensor_name(self, index: "int") -> "str":
            # No order is promised.
            return ["output", "pixels"][index]

        def get_tensor_mode(self, name: "str") -> "TensorIOMode":
            return module.TensorIOMode[{"pixels": "INPUT", "output": "OUTPUT"}[name]]

        def get_tensor_dtype(self, name: "str") -> "DataType":
            wrong = machine.failing("get_tensor_dtype")
            return types.INT64 if wrong else {"pixels": types.UINT8, "output": types.FLOAT}[name]

        def create_execution_context(self) -> "IExecutionContext":
            return None if failing("create_execution_context") else IExecutionContext(self)

    @export
    class Runtime:
        def __init__(self, logger: "ILogger") -> "None":
            register(logger)

        def deserialize_cuda_engine(self, serialized_engine: "buffer") -> "ICudaEngine":
            header, graph = serialized_engine.split(b"\n", 1)
            build = json.loads(header)
            require(len(graph) == build["bytes"], "a damaged plan")
            require(build["for"] == [version, machine.device.minor], "another machine's plan")
            if failing("deserialize_cuda_engine"):
                return None
            return ICudaEngine(self, SimpleNamespace(**build), graph)

    return module
