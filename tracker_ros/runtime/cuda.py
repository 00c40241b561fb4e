"""The few CUDA calls that the TensorRT back end needs, with errors raised and memory owned."""

from __future__ import annotations

import ctypes
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

import numpy as np

from tracker_ros.errors import BackendError
from tracker_ros.runtime.base import CLOSED


class Cuda:
    """`api` is the module `cuda.bindings.runtime`."""

    def __init__(self, api: Any) -> None:
        self.api = api
        if not self.call("cudaGetDeviceCount"):
            raise BackendError("there is no CUDA device")

    def call(self, function: str, *arguments: Any) -> Any:
        status, *results = getattr(self.api, function)(*arguments)
        if int(status):
            self.api.cudaGetLastError()  # Or a later, sound call could be blamed for it.
            reason = self.api.cudaGetErrorString(status)[1].decode()
            raise BackendError(f"{function} failed: {reason}")
        return results[0] if results else None

    def describe(self) -> str:
        """What an engine built here depends on."""
        gpu = self.call("cudaGetDeviceProperties", self.call("cudaGetDevice"))
        version = self.call("cudaDriverGetVersion")
        return f"{gpu.name.decode()} sm{gpu.major}{gpu.minor} CUDA {version}"


class Stream:
    """A stream of its own, and the buffers used on it. Work takes effect by `synchronise`."""

    def __init__(self, cuda: Cuda) -> None:
        self._cuda, self._api = cuda, cuda.api
        self._is_open, self.waits = True, 0
        self._kinds = cuda.api.cudaMemcpyKind
        self._stream = self._call("cudaStreamCreateWithFlags", cuda.api.cudaStreamNonBlocking)
        self._owned = ExitStack()
        self._owned.callback(self._cuda.call, "cudaStreamDestroy", self._stream)

    @property
    def handle(self) -> int:
        return int(self._stream)

    def device_bytes(self, size: int) -> int:
        """The address of zeroed memory; `cudaMalloc` gives the alignment that TensorRT asks."""
        address = self._call("cudaMalloc", size)
        self._owned.callback(self._cuda.call, "cudaFree", address)
        self._call("cudaMemsetAsync", int(address), 0, size, self._stream)
        return int(address)

    def pinned_bytes(self, size: int) -> np.ndarray:
        address = self._call("cudaMallocHost", size)
        self._owned.callback(self._cuda.call, "cudaFreeHost", address)
        memory = np.ctypeslib.as_array((ctypes.c_uint8 * size).from_address(int(address)))
        memory.fill(0)
        return memory

    def upload(self, address: int, array: np.ndarray) -> None:
        self._copy(address, array.ctypes.data, array.nbytes, self._kinds.cudaMemcpyHostToDevice)

    def download(self, array: np.ndarray, address: int) -> None:
        self._copy(array.ctypes.data, address, array.nbytes, self._kinds.cudaMemcpyDeviceToHost)

    def copy(self, to: int, source: int, size: int) -> None:
        self._copy(to, source, size, self._kinds.cudaMemcpyDeviceToDevice)

    def record(self, enqueue: Callable[[], None]) -> Any:
        """A CUDA graph of the work that `enqueue` puts on this stream, none of which is run."""
        # Other threads, such as a second tracker's, may go on using CUDA meanwhile.
        mode = self._api.cudaStreamCaptureMode.cudaStreamCaptureModeThreadLocal
        self._call("cudaStreamBeginCapture", self._stream, mode)
        with ExitStack() as cleanup:
            try:
                enqueue()
            finally:
                graph = self._call("cudaStreamEndCapture", self._stream)
                cleanup.callback(self._call, "cudaGraphDestroy", graph)
            recording = self._call("cudaGraphInstantiate", graph, 0)
            self._owned.callback(self._cuda.call, "cudaGraphExecDestroy", recording)
            return recording

    def replay(self, recording: Any) -> None:
        self._call("cudaGraphLaunch", recording, self._stream)

    def synchronise(self) -> None:
        self._call("cudaStreamSynchronize", self._stream)
        self.waits += 1

    def close(self) -> None:
        self._is_open = False
        with self._owned:
            self._cuda.call("cudaStreamSynchronize", self._stream)

    def _call(self, function: str, *arguments: Any) -> Any:
        # A state can outlive its runtime, and must not reach freed memory then.
        if not self._is_open:
            raise BackendError(CLOSED)
        return self._cuda.call(function, *arguments)

    def _copy(self, to: int, source: int, size: int, kind: Any) -> None:
        self._call("cudaMemcpyAsync", to, source, size, kind, self._stream)
