"""The few CUDA calls that the TensorRT back end needs, with errors raised and memory owned."""

from __future__ import annotations

import ctypes
import math
from contextlib import ExitStack
from typing import Any

import numpy as np

from tracker_ros.errors import BackendError
from tracker_ros.runtime.base import TensorSpec


def size_in_bytes(spec: TensorSpec) -> int:
    return math.prod(spec.shape) * spec.dtype.itemsize


class Cuda:
    """`api` is the module `cuda.bindings.runtime`."""

    def __init__(self, api: Any) -> None:
        self.api = api
        if not self.call("cudaGetDeviceCount"):
            raise BackendError("there is no CUDA device")

    def call(self, function: str, *arguments: Any) -> Any:
        status, *results = getattr(self.api, function)(*arguments)
        if int(status):
            reason = self.api.cudaGetErrorString(status)[1].decode()
            raise BackendError(f"{function} failed: {reason}")
        return results[0] if results else None

    def describe(self) -> str:
        """What an engine built here depends on."""
        gpu = self.call("cudaGetDeviceProperties", self.call("cudaGetDevice"))
        version = self.call("cudaDriverGetVersion")
        return f"{gpu.name.decode()} sm{gpu.major}{gpu.minor} CUDA {version}"


class Stream:
    """A stream of its own, and the buffers used on it. Copies take effect by `synchronise`."""

    def __init__(self, cuda: Cuda) -> None:
        self._call, self._kinds = cuda.call, cuda.api.cudaMemcpyKind
        self._stream = self._call("cudaStreamCreateWithFlags", cuda.api.cudaStreamNonBlocking)
        self._owned = ExitStack()
        self._owned.callback(self._call, "cudaStreamDestroy", self._stream)

    @property
    def handle(self) -> int:
        return int(self._stream)

    def device_buffer(self, spec: TensorSpec) -> int:
        """The address of zeroed memory; `cudaMalloc` gives the alignment that TensorRT asks."""
        address = self._call("cudaMalloc", size_in_bytes(spec))
        self._owned.callback(self._call, "cudaFree", address)
        self._call("cudaMemsetAsync", address, 0, size_in_bytes(spec), self._stream)
        return int(address)

    def pinned_array(self, spec: TensorSpec) -> np.ndarray:
        address = self._call("cudaMallocHost", size_in_bytes(spec))
        self._owned.callback(self._call, "cudaFreeHost", address)
        memory = (ctypes.c_byte * size_in_bytes(spec)).from_address(int(address))
        return np.ctypeslib.as_array(memory).view(spec.dtype).reshape(spec.shape)

    def upload(self, address: int, array: np.ndarray) -> None:
        self._copy(address, array.ctypes.data, array.nbytes, self._kinds.cudaMemcpyHostToDevice)

    def download(self, array: np.ndarray, address: int) -> None:
        self._copy(array.ctypes.data, address, array.nbytes, self._kinds.cudaMemcpyDeviceToHost)

    def copy(self, to: int, source: int, size: int) -> None:
        self._copy(to, source, size, self._kinds.cudaMemcpyDeviceToDevice)

    def synchronise(self) -> None:
        self._call("cudaStreamSynchronize", self._stream)

    def close(self) -> None:
        with self._owned:
            self.synchronise()

    def _copy(self, to: int, source: int, size: int, kind: Any) -> None:
        self._call("cudaMemcpyAsync", to, source, size, kind, self._stream)
