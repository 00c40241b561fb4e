"""The GPU back end: TensorRT 10.3 to 11, driven directly."""

from __future__ import annotations

import logging
import weakref
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from tracker_ros.errors import BackendError
from tracker_ros.runtime.base import STATE_PREFIX, Runtime, TensorSpec, conform
from tracker_ros.runtime.cuda import Cuda, Stream, size_in_bytes
from tracker_ros.runtime.engine_builder import build_engine, trt_logger
from tracker_ros.runtime.engine_cache import EngineCache
from tracker_ros.runtime.model import Model
from tracker_ros.runtime.self_check import find_mismatch

log = logging.getLogger(__name__)
OLDEST_TENSORRT = (10, 3)
PRECISIONS = ("fast", "fp32")
DTYPES: dict[str, Any] = {"FLOAT": np.float32, "UINT8": np.uint8}


class Buffer(NamedTuple):
    spec: TensorSpec
    address: int


@dataclass
class BoundGraph:
    # A context must be released before its engine, and fields are released in this order.
    context: Any
    engine: Any
    inputs: dict[str, Buffer] = field(default_factory=dict)
    outputs: dict[str, Buffer] = field(default_factory=dict)
    new_state: dict[str, Buffer] = field(default_factory=dict)
    pinned: dict[str, np.ndarray] = field(default_factory=dict)


class GpuRuntime(Runtime):
    """Every buffer is allocated and bound once, so a call only copies, launches and waits."""

    backend = "tensorrt"

    def __init__(self, trt: Any, cuda: Cuda, engines: dict[str, bytes]) -> None:
        self._trt = trt
        self._graphs: dict[str, BoundGraph] = {}
        self._state: dict[str, Buffer] = {}
        self._readback: dict[str, np.ndarray] = {}
        loader = trt.Runtime(trt_logger(trt))
        self._stream = Stream(cuda)
        self._release = weakref.finalize(self, _release, self._graphs, self._stream, loader)
        try:
            for name, serialised in engines.items():
                engine = loader.deserialize_cuda_engine(serialised)
                context = None if engine is None else engine.create_execution_context()
                if context is None:
                    raise BackendError(f"TensorRT cannot load the engine of graph {name}")
                self._graphs[name] = BoundGraph(context, engine)
            # Outputs come first, because they say which inputs are state.
            for bind in (self._bind_outputs, self._bind_inputs):
                for graph in self._graphs.values():
                    bind(graph)
        except BaseException:
            self.close()
            raise

    def run(self, graph: str, **inputs: ArrayLike) -> dict[str, np.ndarray]:
        if not self._release.alive:
            raise BackendError("the tracker is closed")
        bound, stream = self._graphs[graph], self._stream
        specs = {name: buffer.spec for name, buffer in bound.inputs.items()}
        for name, array in conform(graph, inputs, specs).items():
            np.copyto(bound.pinned[name], array)
            stream.upload(bound.inputs[name].address, bound.pinned[name])
        launched = bound.context.execute_async_v3(stream.handle)
        if launched:
            for name, (spec, address) in bound.new_state.items():
                stream.copy(self._state[name].address, address, size_in_bytes(spec))
            for name, buffer in bound.outputs.items():
                stream.download(bound.pinned[name], buffer.address)
        # Also without outputs: the next call overwrites the pinned inputs.
        stream.synchronise()
        if not launched:
            raise BackendError(f"TensorRT failed to run graph {graph}")
        return {name: bound.pinned[name].copy() for name in bound.outputs}

    def read_state(self, name: str) -> np.ndarray:
        if name not in self._readback:
            self._readback[name] = self._stream.pinned_array(self._state[name].spec)
        self._stream.download(self._readback[name], self._state[name].address)
        self._stream.synchronise()
        return self._readback[name].copy()

    def close(self) -> None:
        self._release()

    def _bind_outputs(self, graph: BoundGraph) -> None:
        for name, spec in _tensors(graph.engine, self._trt.TensorIOMode.OUTPUT).items():
            buffer = _bind(graph, name, self._allocate(spec))
            if name.startswith(STATE_PREFIX):
                # An engine may read the old state while it writes the new: two buffers.
                state = name.removeprefix(STATE_PREFIX)
                graph.new_state[state] = buffer
                if state not in self._state:
                    self._state[state] = self._allocate(spec)
                self._shared(state, spec)
            else:
                graph.outputs[name], graph.pinned[name] = buffer, self._stream.pinned_array(spec)

    def _bind_inputs(self, graph: BoundGraph) -> None:
        for name, spec in _tensors(graph.engine, self._trt.TensorIOMode.INPUT).items():
            if name in self._state:
                _bind(graph, name, self._shared(name, spec))
            else:
                graph.inputs[name] = _bind(graph, name, self._allocate(spec))
                graph.pinned[name] = self._stream.pinned_array(spec)

    def _allocate(self, spec: TensorSpec) -> Buffer:
        return Buffer(spec, self._stream.device_buffer(spec))

    def _shared(self, name: str, spec: TensorSpec) -> Buffer:
        if self._state[name].spec != spec:
            raise BackendError(f"the model's graphs disagree on the shape of {name}")
        return self._state[name]


def open_gpu(model: Model) -> GpuRuntime:
    """Engines from the cache or built now, which have given the model's stored outputs."""
    trt, cuda = _libraries()
    cache = EngineCache(model, f"{cuda.describe()} TensorRT {trt.__version__}")
    with cache.locked():
        for precision in PRECISIONS:
            if cached := cache.read(precision):
                try:
                    return _checked(GpuRuntime(trt, cuda, cached), model)
                except BackendError as error:
                    log.warning("the cached %s engines are unusable: %s", model.kind, str(error))
        for precision in PRECISIONS:
            engines = {}
            for graph, exact in model.graphs.items():
                log.info("building the engine for %s/%s (%s)", model.kind, graph, precision)
                path = model.graph_file(graph)
                engines[graph] = build_engine(trt, path, exact=exact or precision == "fp32")
            try:
                runtime = _checked(GpuRuntime(trt, cuda, engines), model)
            except BackendError as error:
                failure = f"the {precision} {model.kind} engines fail their check: {error}"
                log.warning("%s", failure)
            else:
                cache.write(precision, engines)
                return runtime
    raise BackendError(failure)


def _libraries() -> tuple[Any, Cuda]:
    try:
        from cuda.bindings import runtime

        # Without a device, TensorRT's own objects may crash instead of raising.
        cuda = Cuda(runtime)
        import tensorrt
    except (ImportError, OSError) as error:
        raise BackendError(f"tensorrt and cuda-bindings are needed: {error}") from None
    if tuple(map(int, tensorrt.__version__.split(".")[:2])) < OLDEST_TENSORRT:
        raise BackendError(f"TensorRT {tensorrt.__version__} is too old: 10.3 or later is needed")
    return tensorrt, cuda


def _checked(runtime: GpuRuntime, model: Model) -> GpuRuntime:
    try:
        if mismatch := find_mismatch(runtime, model.check_file):
            raise BackendError(mismatch)
    except BaseException:
        runtime.close()
        raise
    return runtime


def _tensors(engine: Any, mode: Any) -> dict[str, TensorSpec]:
    return {
        name: TensorSpec(
            tuple(engine.get_tensor_shape(name)),
            np.dtype(DTYPES[engine.get_tensor_dtype(name).name]),
        )
        for name in map(engine.get_tensor_name, range(engine.num_io_tensors))
        if engine.get_tensor_mode(name) == mode
    }


def _bind(graph: BoundGraph, name: str, buffer: Buffer) -> Buffer:
    if not graph.context.set_tensor_address(name, buffer.address):
        raise BackendError(f"TensorRT refuses the buffer for {name}")
    return buffer


def _release(graphs: dict[str, BoundGraph], stream: Stream, _loader: Any) -> None:
    """The loader is passed so that it outlives its engines."""
    graphs.clear()
    stream.close()
