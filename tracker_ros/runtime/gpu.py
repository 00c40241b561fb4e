"""The GPU back end: runs TensorRT engines directly."""

from __future__ import annotations

import logging
import weakref
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from tracker_ros.errors import BackendError
from tracker_ros.runtime.base import CLOSED, Runtime
from tracker_ros.runtime.buffers import GpuStore, PackedBuffer
from tracker_ros.runtime.cuda import Cuda, Stream
from tracker_ros.runtime.engine_builder import trt_logger
from tracker_ros.runtime.state import State
from tracker_ros.runtime.tensors import KEPT_PREFIX, LEARN, Roles, Signature, TensorSpec, conform

log = logging.getLogger(__name__)
DTYPES: dict[str, Any] = {"FLOAT": np.float32, "UINT8": np.uint8}


class BoundGraph:
    """An engine with all its buffers bound, so that a call only copies and launches."""

    def __init__(
        self, name: str, engine: Any, stream: Stream, roles: Roles, kept: Mapping[str, int]
    ) -> None:
        """`kept` has the addresses of the tensors that stay on the device."""
        # A context must be released before its engine, and fields are released in this order.
        self._context, self._engine = engine.create_execution_context(), engine
        if self._context is None:
            raise BackendError(f"TensorRT cannot make a context for graph {name}")
        self._name, self._stream, self._recording = name, stream, None
        self._inputs = PackedBuffer(stream, roles.fed[name])
        self._outputs = PackedBuffer(stream, roles.returned[name])
        self._launched_at = -1
        addresses = {**kept, **self._inputs.addresses, **self._outputs.addresses}
        for tensor in _tensor_names(engine):
            if not self._context.set_tensor_address(tensor, addresses[tensor]):
                raise BackendError(f"TensorRT refuses the buffer for {tensor}")

    def record(self) -> None:
        """An engine's first run may allocate, which a recording must not."""
        self._enqueue()
        self._stream.synchronise()
        try:
            self._recording = self._stream.record(self._enqueue)
        except BackendError as error:
            log.warning("graph %s runs without a CUDA graph: %s", self._name, str(error))

    def run(self, inputs: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        if inputs and self._launched_at == self._stream.waits:
            self._stream.synchronise()  # The last call's upload may not have read its inputs yet.
        self._inputs.write(inputs)
        self._launched_at = self._stream.waits
        if self._recording is None:
            self._enqueue()
        else:
            self._stream.replay(self._recording)
        if self._outputs.size:
            self._stream.synchronise()
        return self._outputs.read()

    def _enqueue(self) -> None:
        self._inputs.upload()
        if not self._context.execute_async_v3(self._stream.handle):
            raise BackendError(f"TensorRT failed to run graph {self._name}")
        self._outputs.download()


class GpuRuntime(Runtime):
    backend = "tensorrt"
    store: GpuStore

    def __init__(self, trt: Any, cuda: Cuda, engines: dict[str, bytes], precision: str) -> None:
        self.precision = precision
        self._graphs: dict[str, BoundGraph] = {}
        loader = trt.Runtime(trt_logger(trt))
        self._stream = Stream(cuda)
        self._release = weakref.finalize(self, _release, self._graphs, self._stream, loader)
        try:
            self._load(loader, trt.TensorIOMode, engines)
        except BaseException:
            self.close()
            raise

    def run(
        self, graph: str, state: State | None = None, **inputs: ArrayLike
    ) -> dict[str, np.ndarray]:
        if not self._release.alive:
            raise BackendError(CLOSED)
        arrays = conform(f"graph {graph}", inputs, self._roles.fed[graph])
        if graph in self._roles.stateful:
            self.store.load(self.store.snapshot_of(state))
        outputs = self._graphs[graph].run(arrays)
        if graph == LEARN and state:
            state.set(self.store.take_updated())
        return outputs

    def read_scratch(self) -> dict[str, np.ndarray]:
        return self._scratch.fetch()

    def close(self) -> None:
        self._release()

    def _load(self, loader: Any, modes: Any, serialised: dict[str, bytes]) -> None:
        engines = {name: loader.deserialize_cuda_engine(x) for name, x in serialised.items()}
        for name, engine in engines.items():
            if engine is None:
                raise BackendError(f"TensorRT cannot load the engine of graph {name}")
        self._roles = Roles({name: _signature(engine, modes) for name, engine in engines.items()})
        self.store = GpuStore(self._stream, self._roles.state)
        self._scratch = PackedBuffer(self._stream, self._roles.scratch)
        written = self._scratch.addresses | self.store.updated.addresses
        kept = self._scratch.addresses | self.store.current.addresses
        kept |= {KEPT_PREFIX + name: address for name, address in written.items()}
        for name, engine in engines.items():
            self._graphs[name] = BoundGraph(name, engine, self._stream, self._roles, kept)
            self._graphs[name].record()


def _tensor_names(engine: Any) -> list[str]:
    return [engine.get_tensor_name(index) for index in range(engine.num_io_tensors)]


def _signature(engine: Any, modes: Any) -> Signature:
    def specs(mode: Any) -> dict[str, TensorSpec]:
        return {
            name: TensorSpec(
                tuple(engine.get_tensor_shape(name)),
                np.dtype(DTYPES[engine.get_tensor_dtype(name).name]),
            )
            for name in _tensor_names(engine)
            if engine.get_tensor_mode(name) == mode
        }

    return Signature(specs(modes.INPUT), specs(modes.OUTPUT))


def _release(graphs: dict[str, BoundGraph], stream: Stream, _loader: Any) -> None:
    """The loader is passed so that it outlives its engines."""
    try:
        stream.close()
    finally:
        graphs.clear()
