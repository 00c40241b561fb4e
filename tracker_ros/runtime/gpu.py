"""The GPU back end: runs TensorRT engines, 10.3 to 11, directly."""

from __future__ import annotations

import logging
import math
import weakref
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from tracker_ros.errors import BackendError
from tracker_ros.runtime.base import STATE_PREFIX, Runtime, TensorSpec, conform
from tracker_ros.runtime.cuda import Cuda, Stream
from tracker_ros.runtime.engine_builder import trt_logger

log = logging.getLogger(__name__)
DTYPES: dict[str, Any] = {"FLOAT": np.float32, "UINT8": np.uint8}
ALIGNMENT = 256
"""What TensorRT asks of every tensor's address."""


class Parcel:
    """Tensors that lie together on the device and in pinned memory, and so travel in one copy."""

    def __init__(self, stream: Stream, specs: Mapping[str, TensorSpec]) -> None:
        self.specs = specs
        offsets, end = {}, 0
        for name, spec in specs.items():
            offsets[name] = end + -end % ALIGNMENT
            end = offsets[name] + _size(spec)
        self.address = stream.device_bytes(end) if end else 0
        self.pinned = stream.pinned_bytes(end) if end else np.empty(0, np.uint8)
        self.addresses = {name: self.address + offset for name, offset in offsets.items()}
        self.arrays = {
            name: self.pinned[offsets[name] :][: _size(spec)].view(spec.dtype).reshape(spec.shape)
            for name, spec in specs.items()
        }


class BoundGraph:
    """An engine with all its buffers bound, so that a call only copies, launches and waits."""

    def __init__(
        self,
        name: str,
        engine: Any,
        modes: Any,
        stream: Stream,
        state: Mapping[str, tuple[TensorSpec, int]],
    ) -> None:
        # A context must be released before its engine, and fields are released in this order.
        self._context, self._engine = engine.create_execution_context(), engine
        if self._context is None:
            raise BackendError(f"TensorRT cannot make a context for graph {name}")
        self._name, self._stream, self.recording = name, stream, None
        inputs, outputs = _tensors(engine, modes.INPUT), _tensors(engine, modes.OUTPUT)
        self.inputs = Parcel(stream, {k: v for k, v in inputs.items() if k not in state})
        self.outputs = Parcel(
            stream, {k: v for k, v in outputs.items() if not k.startswith(STATE_PREFIX)}
        )
        addresses = self.inputs.addresses | self.outputs.addresses
        self._handovers = []
        for tensor, spec in (inputs | outputs).items():
            if tensor in addresses:
                continue
            kept, addresses[tensor] = state[tensor.removeprefix(STATE_PREFIX)]
            if spec != kept:
                raise BackendError(f"the model's graphs disagree on the shape of {tensor}")
            if tensor in outputs:
                # An engine may read the old state while it writes the new: two buffers.
                fresh = stream.device_bytes(_size(spec))
                self._handovers.append((addresses[tensor], fresh, _size(spec)))
                addresses[tensor] = fresh
        for tensor, address in addresses.items():
            if not self._context.set_tensor_address(tensor, address):
                raise BackendError(f"TensorRT refuses the buffer for {tensor}")

    def record(self) -> None:
        """An engine's first run may allocate, which a recording must not."""
        self.run()
        try:
            self.recording = self._stream.record(self._enqueue)
        except BackendError as error:
            log.warning("graph %s runs without a CUDA graph: %s", self._name, str(error))

    def run(self) -> None:
        try:
            if self.recording is None:
                self._enqueue()
            else:
                self._stream.replay(self.recording)
        finally:
            # Also without outputs: the next call overwrites the pinned inputs.
            self._stream.synchronise()

    def _enqueue(self) -> None:
        if self.inputs.specs:
            self._stream.upload(self.inputs.address, self.inputs.pinned)
        if not self._context.execute_async_v3(self._stream.handle):
            raise BackendError(f"TensorRT failed to run graph {self._name}")
        for handover in self._handovers:
            self._stream.copy(*handover)
        if self.outputs.specs:
            self._stream.download(self.outputs.pinned, self.outputs.address)


class GpuRuntime(Runtime):
    backend = "tensorrt"

    def __init__(self, trt: Any, cuda: Cuda, engines: dict[str, bytes], precision: str) -> None:
        self.precision = precision
        self._graphs: dict[str, BoundGraph] = {}
        self._state: dict[str, tuple[TensorSpec, int]] = {}
        self._readback: dict[str, np.ndarray] = {}
        loader = trt.Runtime(trt_logger(trt))
        self._stream = Stream(cuda)
        self._release = weakref.finalize(self, _release, self._graphs, self._stream, loader)
        try:
            self._load(loader, trt.TensorIOMode, engines)
        except BaseException:
            self.close()
            raise

    def run(self, graph: str, **inputs: ArrayLike) -> dict[str, np.ndarray]:
        if not self._release.alive:
            raise BackendError("the tracker is closed")
        bound = self._graphs[graph]
        for name, array in conform(graph, inputs, bound.inputs.specs).items():
            np.copyto(bound.inputs.arrays[name], array)
        bound.run()
        return {name: array.copy() for name, array in bound.outputs.arrays.items()}

    def read_state(self, name: str) -> np.ndarray:
        spec, address = self._state[name]
        if name not in self._readback:
            self._readback[name] = self._stream.pinned_bytes(_size(spec))
        self._stream.download(self._readback[name], address)
        self._stream.synchronise()
        return self._readback[name].view(spec.dtype).reshape(spec.shape).copy()

    def close(self) -> None:
        self._release()

    def _load(self, loader: Any, modes: Any, serialised: dict[str, bytes]) -> None:
        engines = {name: loader.deserialize_cuda_engine(x) for name, x in serialised.items()}
        for name, engine in engines.items():
            if engine is None:
                raise BackendError(f"TensorRT cannot load the engine of graph {name}")
            for output, spec in _tensors(engine, modes.OUTPUT).items():
                state = output.removeprefix(STATE_PREFIX)
                if state != output and state not in self._state:
                    self._state[state] = spec, self._stream.device_bytes(_size(spec))
        for name, engine in engines.items():
            self._graphs[name] = BoundGraph(name, engine, modes, self._stream, self._state)
            self._graphs[name].record()
            # That run on blank inputs may have left anything in the state.
            for spec, address in self._state.values():
                self._stream.zero(address, _size(spec))
        self._stream.synchronise()


def _size(spec: TensorSpec) -> int:
    return math.prod(spec.shape) * spec.dtype.itemsize


def _tensors(engine: Any, mode: Any) -> dict[str, TensorSpec]:
    return {
        name: TensorSpec(
            tuple(engine.get_tensor_shape(name)),
            np.dtype(DTYPES[engine.get_tensor_dtype(name).name]),
        )
        for name in map(engine.get_tensor_name, range(engine.num_io_tensors))
        if engine.get_tensor_mode(name) == mode
    }


def _release(graphs: dict[str, BoundGraph], stream: Stream, _loader: Any) -> None:
    """The loader is passed so that it outlives its engines."""
    try:
        stream.close()
    finally:
        graphs.clear()
