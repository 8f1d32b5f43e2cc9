"""A strict stand-in for `cuda.bindings.runtime`.

Like the real one, it only queues work until the stream is synchronised. Unlike it, it notices
misuse. tests/gpu/test_bindings.py holds its public names and signatures to the real ones.
"""

import ctypes
from enum import IntEnum
from types import SimpleNamespace


class Misuse(BaseException):
    """Not an Exception, so that no fall back to the CPU can hide it."""


def require(condition, what):
    if not condition:
        raise Misuse(what)


class cudaError_t(IntEnum):
    cudaSuccess = 0
    cudaErrorIllegalAddress = 700


class cudaMemcpyKind(IntEnum):
    cudaMemcpyHostToDevice = 1
    cudaMemcpyDeviceToHost = 2


class cudaDeviceProp(SimpleNamespace):
    name, major, minor = b"Orin", 8, 7


class cudaStream_t:
    def __int__(self):
        return id(self)


class Machine:
    """What a test sets and reads."""

    def __init__(self):
        self.device, self.driver = cudaDeviceProp(), 12060
        # Every call that can fail, by name; and which of them do.
        self.calls = []
        self.fails = lambda name: False
        self.pinned, self.memory, self.streams = {}, {}, {}

    def failing(self, name):
        self.calls.append(name)
        return self.fails(name)

    def at(self, blocks, address, size):
        require(address in blocks, "not the start of a live block of the right kind")
        require(size <= len(blocks[address]), "past the end of a block")
        return memoryview(blocks[address]).cast("B")[:size]

    def enqueue(self, stream, work):
        require(stream in self.streams, "not a stream that was created")
        self.streams[stream].append(work)


class Runtime:
    cudaMemcpyKind = cudaMemcpyKind

    def __init__(self, machine):
        self._machine = machine

    def _result(self, name, make=None):
        failed = self._machine.failing(name)
        status = cudaError_t(700 if failed else 0)
        return (status,) if make is None else (status, None if failed else make())

    def _allocate(self, blocks, size):
        require(type(size) is int and size > 0, "not a size")
        # All ones are NaN.
        block = ctypes.create_string_buffer(b"\xff" * size, size)
        blocks[ctypes.addressof(block)] = block
        return ctypes.addressof(block)

    def cudaGetDevice(self):
        return self._result("cudaGetDevice", lambda: 0)

    def cudaGetDeviceProperties(self, device):
        require(device == 0, "no such device")
        return self._result("cudaGetDeviceProperties", lambda: self._machine.device)

    def cudaDriverGetVersion(self):
        return self._result("cudaDriverGetVersion", lambda: self._machine.driver)

    def cudaStreamCreate(self):
        def make():
            self._machine.streams[int(stream := cudaStream_t())] = []
            return stream

        return self._result("cudaStreamCreate", make)

    def cudaStreamDestroy(self, stream):
        del self._machine.streams[int(stream)]
        return (cudaError_t(0),)

    def cudaStreamSynchronize(self, stream):
        queue, result = self._machine.streams[int(stream)], self._result("cudaStreamSynchronize")
        while queue:
            work = queue.pop(0)
            if not result[0]:
                work()
        return result

    def cudaMallocHost(self, size):
        return self._result("cudaMallocHost", lambda: self._allocate(self._machine.pinned, size))

    def cudaMalloc(self, size):
        return self._result("cudaMalloc", lambda: self._allocate(self._machine.memory, size))

    def _free(self, blocks, address):
        # Freeing waits for the work in hand, whose results no longer matter.
        for queue in self._machine.streams.values():
            queue[:] = [work for work in queue if address not in work.addresses]
        del blocks[address]
        return (cudaError_t(0),)

    def cudaFreeHost(self, ptr):
        return self._free(self._machine.pinned, ptr)

    def cudaFree(self, devPtr):
        return self._free(self._machine.memory, devPtr)

    def cudaMemcpyAsync(self, dst, src, count, kind, stream):
        machine = self._machine
        require(type(count) is int and type(kind) is cudaMemcpyKind, "wrong types")
        sides = [machine.memory, machine.pinned]
        to, of = sides if kind is cudaMemcpyKind.cudaMemcpyHostToDevice else sides[::-1]
        target, source = machine.at(to, dst, count), machine.at(of, src, count)

        def copy():
            target[:] = source

        copy.addresses = dst, src
        if not (result := self._result("cudaMemcpyAsync"))[0]:
            machine.enqueue(int(stream), copy)
        return result
