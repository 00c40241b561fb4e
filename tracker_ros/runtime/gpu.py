"""The GPU back end: runs TensorRT engines directly.

ONNX Runtime's TensorRT provider is hard to install on a Jetson, and falls back silently.

A call is one upload, one launch and at most one download, replayed as a CUDA graph where that can
be recorded. Such a graph has fixed addresses, so a state is copied into its working buffer, which
saves a new recording for every update and copy.
"""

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
from tracker_ros.runtime.library import Context, TensorRt
from tracker_ros.runtime.state import State
from tracker_ros.runtime.tensors import KEPT_PREFIX, LEARN, Roles, Signature, TensorSpec, conform

log = logging.getLogger(__name__)
DTYPES: dict[str, Any] = {"FLOAT": np.float32, "UINT8": np.uint8}


class BoundGraph:
    """An engine with all its buffers bound, so that a call only copies and launches."""

    def __init__(
        self, name: str, context: Context, stream: Stream, roles: Roles, kept: Mapping[str, int]
    ) -> None:
        """`kept` has the addresses of the tensors that stay on the device."""
        self.context = context
        if context.api is None:
            raise BackendError(f"TensorRT cannot make a context for graph {name}")
        self._name, self._stream, self._recording = name, stream, None
        self._inputs = PackedBuffer(stream, roles.fed[name])
        self._outputs = PackedBuffer(stream, roles.returned[name])
        self._launched_at = -1
        addresses = {**kept, **self._inputs.addresses, **self._outputs.addresses}
        for tensor in _tensor_names(context.engine):
            if not context.api.set_tensor_address(tensor, addresses[tensor]):
                raise BackendError(f"TensorRT refuses the buffer for {tensor}")

    def record(self) -> None:
        """An engine's first run may allocate, which a recording must not."""
        self._enqueue()
        self._stream.synchronise()
        try:
            if not self.context.is_capturable(self._stream.handle):
                raise BackendError("its engine cannot be captured")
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
        if not self.context.api.execute_async_v3(self._stream.handle):
            raise BackendError(f"TensorRT failed to run graph {self._name}")
        self._outputs.download()


class GpuRuntime(Runtime):
    backend = "tensorrt"
    store: GpuStore

    def __init__(
        self,
        library: TensorRt,
        cuda: Cuda,
        engines: Mapping[str, bytes],
        kernels: Mapping[str, bytes],
        precision: str,
    ) -> None:
        """`kernels` has what `new_kernels` once gave for these engines, if anything."""
        self.library, self.precision = library, precision
        self._graphs: dict[str, BoundGraph] = {}
        loader = library.api.Runtime(trt_logger(library.api))
        self._stream = Stream(cuda)
        self._release = weakref.finalize(self, _release, self._graphs, self._stream, loader)
        try:
            self._load(loader, engines, kernels)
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

    def new_kernels(self) -> dict[str, bytes]:
        """The runtime caches of the graphs whose kernels had to be compiled at this start."""
        caches = {name: graph.context.new_kernels() for name, graph in self._graphs.items()}
        return {name: kernels for name, kernels in caches.items() if kernels}

    def close(self) -> None:
        self._release()

    def _load(
        self, loader: Any, serialised: Mapping[str, bytes], kernels: Mapping[str, bytes]
    ) -> None:
        modes = self.library.api.TensorIOMode
        engines = {name: loader.deserialize_cuda_engine(x) for name, x in serialised.items()}
        for name, engine in engines.items():
            if engine is None:
                raise BackendError(f"{self.library} cannot load the engine of graph {name}")
        self._roles = Roles({name: _signature(engine, modes) for name, engine in engines.items()})
        self.store = GpuStore(self._stream, self._roles.state)
        self._scratch = PackedBuffer(self._stream, self._roles.scratch)
        written = self._scratch.addresses | self.store.updated.addresses
        kept = self._scratch.addresses | self.store.current.addresses
        kept |= {KEPT_PREFIX + name: address for name, address in written.items()}
        for name, engine in engines.items():
            context = self.library.create_context(engine, kernels.get(name))
            self._graphs[name] = BoundGraph(name, context, self._stream, self._roles, kept)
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
