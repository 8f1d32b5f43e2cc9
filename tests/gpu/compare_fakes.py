"""Print how a fake differs from the real bindings on the path. Needs no GPU."""

import inspect
import json
import re
import sys
from enum import Enum

from support import fake_cuda, fake_tensorrt

# Newer bindings widen these types.
SAME_TYPE = {"SupportsInt": "int", "SupportsIndex": "int", "Buffer": "buffer"}


def public(thing):
    return [name for name in dir(thing) if not name.startswith("_")]


def overloads(function):
    """Read pybind11's docstring: each overload's parameters, how many it needs, and its result."""

    def plain(kind):
        kind = re.sub(r"\b(tensorrt_bindings\.tensorrt|typing\w*|collections\.abc)\.", "", kind)
        kind = kind.split(" | ")[0]
        return SAME_TYPE.get(kind, kind)

    pattern = r"^(?:\d+\. )?\w+\(self: [^,)]+(.*)\) -> (.+)$"
    for listed, result in re.findall(pattern, function.__doc__, re.MULTILINE):
        parameters = re.findall(r", (\w+): ([^,=]+?)( = [^,]+)?(?=,|$)", listed)
        needed = sum(not default for _, _, default in parameters)
        yield [(name, plain(kind)) for name, kind, _ in parameters], needed, plain(result)


def fits(fake, real):
    signature = inspect.signature(fake)
    ours = [(p.name, p.annotation) for p in list(signature.parameters.values())[1:]]
    return any(
        ours == theirs[: len(ours)]
        and len(ours) >= needed
        and signature.return_annotation in (result, signature.empty)
        for theirs, needed, result in overloads(real)
    )


def compare_class(fake, real):
    """Yield each member, and whether the real class has its like."""
    if issubclass(fake, Enum):
        yield from ((f"{fake.__name__}.{m.name}", hasattr(real, m.name)) for m in fake)
        return
    for name in [*public(fake), "__init__"]:
        ours, theirs = getattr(fake, name), getattr(real, name, None)
        if inspect.isclass(ours):
            yield from compare_class(ours, theirs)
        elif getattr(ours, "__annotations__", None):
            yield f"{fake.__name__}.{name}", theirs is not None and fits(ours, theirs)
        elif name != "__init__":
            yield f"{fake.__name__}.{name}", inspect.isdatadescriptor(theirs)


def tensorrt(fake_version):
    import tensorrt_bindings as real

    from trapline.runners.tensor_rt.library import Library

    fake = fake_tensorrt.make_module(fake_cuda.Machine(), fake_version)
    for name in public(fake):
        yield from compare_class(getattr(fake, name), getattr(real, name, None))
    # Our logger's subclass is made for real, too.
    yield "has_fp16_flag", Library(real).has_fp16_flag == Library(fake).has_fp16_flag
    yield "Dims", tuple(real.Dims((1, 5))) == (1, 5) and real.Dims((1, 5)).__len__() == 2


def cuda(version):
    from cuda import bindings
    from cuda.bindings import runtime as real

    yield "version", bindings.__version__ == version
    for kind in fake_cuda.cudaError_t, fake_cuda.cudaMemcpyKind:
        for member in kind:
            twin = getattr(getattr(real, kind.__name__), member.name)
            yield member.name, (twin.name, int(twin)) == (member.name, member.value)
    device = real.cudaDeviceProp()
    for name in public(ours := fake_cuda.cudaDeviceProp):
        yield name, type(getattr(device, name)) is type(getattr(ours, name))
    yield "cudaStream_t", int(real.cudaStream_t(7)) == 7

    fake = fake_cuda.Runtime(fake_cuda.Machine())
    for name in set(public(fake)) - {"cudaMemcpyKind"}:
        ours, theirs = getattr(fake, name), getattr(real, name)
        parameters = list(inspect.signature(ours).parameters)
        # Each call is made for real. With nothing to copy or free, that is harmless on a GPU too.
        kinds = {"kind": real.cudaMemcpyKind.cudaMemcpyHostToDevice, "stream": real.cudaStream_t(0)}
        status, *values = theirs(*(kinds.get(parameter, 0) for parameter in parameters))
        gives_value = bool(re.search("Get|Malloc|Create", name))
        same_names = list(inspect.signature(theirs).parameters) == parameters
        yield name, same_names and type(status) is real.cudaError_t and len(values) == gives_value


if __name__ == "__main__":
    print(json.dumps(dict({"tensorrt": tensorrt, "cuda": cuda}[sys.argv[1]](sys.argv[2]))))
