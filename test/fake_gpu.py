"""Stands in for `cuda.bindings.runtime` and both TensorRTs, and really executes the graphs.

FP16 graphs round every result as a GPU would.
Work happens only when its stream is synchronised. Fresh memory and memory that a queued copy will
fill hold NaN, so a read before synchronising gives wrong answers. Misuse raises AssertionError.
"""

import hashlib
import itertools
import sys
import weakref
from enum import Enum, IntEnum
from types import SimpleNamespace

import numpy as np
import onnx
import onnxruntime
from half import rounding_copy

from tracker_ros.runtime.library import MODULES

Kind = Enum("Kind", "cudaMemcpyHostToDevice cudaMemcpyDeviceToHost cudaMemcpyDeviceToDevice")
Mode, Flag = Enum("Mode", "INPUT OUTPUT"), Enum("Flag", "TF32 REQUIRE_USER_ALLOCATION")
Capability = Enum("Capability", "CURRENT")
DataType = Enum("DataType", {"FLOAT": np.float32, "UINT8": np.uint8})
CaptureMode = Enum("CaptureMode", "cudaStreamCaptureModeThreadLocal")
OK, OUT_OF_MEMORY, INVALIDATED = 0, 2, 901


class FakeCuda:
    cudaMemcpyKind, cudaStreamCaptureMode = Kind, CaptureMode
    cudaStreamNonBlocking = 1

    def __init__(self):
        self.device, self.host, self.streams = {}, {}, {}
        self.name, self.devices, self.allocations_left = b"Stand-in", 1, 10**6
        self.graphs, self.capturing, self.last_error = {}, {}, OK
        self.copies, self.replays, self.waits = [], 0, 0
        self._handles = itertools.count(1 << 32, 1 << 32)

    def leaks(self):
        return len(self.device) + len(self.host) + len(self.streams) + len(self.graphs)

    def cudaGetDeviceCount(self):
        return OK, self.devices

    def cudaGetDevice(self):
        return OK, 0

    def cudaGetDeviceProperties(self, device):
        return OK, SimpleNamespace(name=self.name, major=8, minor=7)

    def cudaDriverGetVersion(self):
        return OK, 12060

    def cudaGetErrorString(self, status):
        return OK, {OUT_OF_MEMORY: b"out of memory", INVALIDATED: b"capture invalidated"}[status]

    def cudaGetLastError(self):
        error, self.last_error = self.last_error, OK
        return (error,)

    def cudaStreamCreateWithFlags(self, flags):
        stream = next(self._handles)
        self.streams[stream] = []
        return OK, stream

    def cudaStreamDestroy(self, stream):
        assert not self.streams.pop(stream), "the stream still has work"
        return (OK,)

    def cudaStreamSynchronize(self, stream):
        assert stream not in self.capturing, "synchronised while capturing"
        self.waits += 1
        while self.streams[stream]:
            self.streams[stream].pop(0)()
        return (OK,)

    def cudaMalloc(self, size):
        if not self.allocations_left:
            return OUT_OF_MEMORY, None
        self.allocations_left -= 1
        address = next(self._handles)
        assert not self.capturing, "allocated while capturing"
        self.device[address] = np.full(size, 255, np.uint8)
        return OK, address

    def cudaMallocHost(self, size):
        memory = np.full(size, 255, np.uint8)
        self.host[memory.ctypes.data] = memory
        return OK, memory.ctypes.data

    def cudaFree(self, address):
        self.waits += 1
        del self.device[address]
        return (OK,)

    def cudaFreeHost(self, address):
        del self.host[address]
        return (OK,)

    def cudaMemsetAsync(self, address, value, size, stream):
        self.streams[stream].append(lambda: self.block(self.device, address, size).fill(value))
        return (OK,)

    def cudaMemcpyAsync(self, to, source, size, kind, stream):
        is_upload, is_download = (
            kind is Kind.cudaMemcpyHostToDevice,
            kind is Kind.cudaMemcpyDeviceToHost,
        )
        source = self.block(self.host if is_upload else self.device, source, size)
        to = self.block(self.host if is_download else self.device, to, size)

        def enqueue():
            queued = source.copy()
            if is_download:
                to.fill(255)

            def copy():
                assert not is_upload or (source == queued).all(), "written before synchronising"
                to[:] = source

            self.copies.append((kind, size))
            self.streams[stream].append(copy)

        self.submit(stream, enqueue)
        return (OK,)

    def submit(self, stream, enqueue):
        if stream in self.capturing:
            self.capturing[stream].append(enqueue)
        else:
            enqueue()

    def cudaStreamBeginCapture(self, stream, mode):
        self.capturing[stream] = []
        return (OK,)

    def cudaStreamEndCapture(self, stream):
        work = self.capturing.pop(stream)
        if None in work:
            self.last_error = INVALIDATED
            return INVALIDATED, None
        return OK, self._graph("captured", work)

    def cudaGraphInstantiate(self, graph, flags):
        return OK, self._graph("ready", self.graphs["captured", graph])

    def cudaGraphLaunch(self, graph, stream):
        self.replays += 1
        for enqueue in self.graphs["ready", graph]:
            enqueue()
        return (OK,)

    def cudaGraphDestroy(self, graph):
        del self.graphs["captured", graph]
        return (OK,)

    def cudaGraphExecDestroy(self, graph):
        del self.graphs["ready", graph]
        return (OK,)

    def _graph(self, stage, work):
        self.graphs[stage, handle := next(self._handles)] = work
        return handle

    @staticmethod
    def block(memory, address, size):
        starts = [start for start, bytes_ in memory.items() if 0 <= address - start < bytes_.size]
        assert starts, "not an allocated address of that kind"
        block = memory[starts[0]][address - starts[0] :][:size]
        assert block.size == size, "beyond the allocation"
        return block


class Engine:
    def __init__(self, trt, serialised):
        self.trt, self.has_tf32 = trt, serialised[:1] == b"T"
        self.digest = hashlib.sha256(serialised).digest()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        # That fusion would swallow the casts that imitate FP16.
        self.session = onnxruntime.InferenceSession(
            serialised[1:], options, disabled_optimizers=["LayerNormFusionL1", "LayerNormFusionL2"]
        )
        self.inputs = {tensor.name: tensor for tensor in self.session.get_inputs()}
        self.outputs = {tensor.name: tensor for tensor in self.session.get_outputs()}
        self.tensors = self.inputs | self.outputs
        self.num_io_tensors = len(self.tensors)

    def get_tensor_name(self, index):
        return sorted(self.tensors)[index]

    def get_tensor_mode(self, name):
        return Mode.INPUT if name in self.inputs else Mode.OUTPUT

    def get_tensor_shape(self, name):
        return self.tensors[name].shape

    def get_tensor_dtype(self, name):
        return DataType.UINT8 if "uint8" in self.tensors[name].type else DataType.FLOAT

    def create_execution_context(self):
        return Context(self)


class Context:
    def __init__(self, engine):
        self.engine, self.addresses, self.has_run = engine, {}, False

    def set_tensor_address(self, name, address):
        assert address % 256 == 0, "misaligned"
        self.addresses[name] = address
        return name in self.engine.tensors

    def execute_async_v3(self, stream):
        assert self.addresses.keys() == self.engine.tensors.keys(), "unbound address"
        assert len(set(self.addresses.values())) == len(self.addresses), "tensors share memory"
        trt = self.engine.trt
        assert trt.cuda.last_error == OK, "TensorRT would report an earlier call's error"
        if stream in trt.cuda.capturing and not (trt.captures and self.has_run):
            trt.cuda.capturing[stream].append(None)
            return False
        if trt.launches:
            self.has_run = True
            trt.cuda.submit(stream, lambda: trt.cuda.streams[stream].append(self._execute))
        return trt.launches

    def _view(self, name):
        shape, dtype = self.engine.get_tensor_shape(name), self.engine.get_tensor_dtype(name).value
        size = np.prod(shape) * np.dtype(dtype).itemsize
        return (
            FakeCuda.block(self.engine.trt.cuda.device, self.addresses[name], size)
            .view(dtype)
            .reshape(shape)
        )

    def _execute(self):
        engine = self.engine
        results = engine.session.run(None, {name: self._view(name) for name in engine.inputs})
        for name, result in zip(engine.outputs, results, strict=True):
            self._view(name)[...] = result * engine.trt.distortion(engine.has_tf32)


class RuntimeCache:
    def __init__(self, trt):
        self.trt, self.kernels = trt, b""

    def serialize(self):
        return memoryview(self.trt.driver + self.kernels)

    def deserialize(self, blob):
        if blob.startswith(self.trt.driver):
            self.kernels = blob.removeprefix(self.trt.driver)
        return blob.startswith(self.trt.driver)


class RuntimeConfig:
    def __init__(self, trt):
        self.trt = trt

    def create_runtime_cache(self):
        return RuntimeCache(self.trt)

    def set_runtime_cache(self, cache):
        self.cache = weakref.ref(cache)
        return True


class RtxEngine(Engine):
    def create_runtime_config(self):
        return RuntimeConfig(self.trt)

    def create_execution_context(self, config):
        if config.cache().kernels != self.digest:
            config.cache().kernels = self.digest
            self.trt.compiled += 1
        return RtxContext(self, config)


class RtxContext(Context):
    def __init__(self, engine, config):
        super().__init__(engine)
        self.config, self.cache = weakref.ref(config), config.cache

    def is_stream_capturable(self, stream):
        return self.engine.trt.captures

    def execute_async_v3(self, stream):
        trt = self.engine.trt
        assert trt.captures or stream not in trt.cuda.capturing, "captured without asking"
        return super().execute_async_v3(stream)

    def __del__(self):
        self.engine.trt.dangling += not (self.config() and self.cache())


class BuilderConfig:
    num_compute_capabilities = 0

    def __init__(self):
        self.flags, self.targets = {Flag.TF32}, []

    def set_flag(self, flag):
        self.flags.add(flag)

    def clear_flag(self, flag):
        self.flags.remove(flag)

    def set_memory_pool_limit(self, pool, size):
        pass

    def set_compute_capability(self, capability, index):
        self.targets.append(capability)
        return index < self.num_compute_capabilities


class FakeTensorRT:
    """Also plays the builder, the parser and the runtime."""

    engine_type, needed_flags, needed_targets = Engine, frozenset(), ()
    dangling = 0
    """Counts the contexts that outlived their runtime configuration or cache."""
    TensorIOMode, BuilderFlag = Mode, Flag
    MemoryPoolType = Enum("MemoryPoolType", "WORKSPACE")
    Logger = type("Logger", (), {"WARNING": 2, "__init__": lambda self, level: None})

    def __init__(self, cuda, version):
        self.cuda, self.__version__ = cuda, version
        self.NetworkDefinitionCreationFlag = IntEnum(
            "Flags", {"STRONGLY_TYPED": int(version < "11")}
        )
        self.built, self.unloadable, self.launches = [], 0, True
        self.captures = self.builds_fp16 = True
        self.distortion = lambda has_tf32: 1

    def Builder(self, logger):
        assert self.cuda.devices, "TensorRT may crash without a device"
        return self

    Runtime = Builder

    def create_network(self, flags):
        assert flags == 1 << self.NetworkDefinitionCreationFlag.STRONGLY_TYPED
        return bytearray()

    def OnnxParser(self, network, logger):
        def parse_from_file(path):
            network.extend(rounding_copy(onnx.load(path)).SerializeToString())
            return True

        return SimpleNamespace(parse_from_file=parse_from_file)

    def create_builder_config(self):
        return BuilderConfig()

    def build_serialized_network(self, network, config):
        assert config.flags - {Flag.TF32} == self.needed_flags, "wrong flags for this library"
        assert tuple(config.targets) == self.needed_targets, "wrong targets for this library"
        self.built.append(has_tf32 := Flag.TF32 in config.flags)
        if has_tf32 and not self.builds_fp16:
            return None
        return memoryview((b"T" if has_tf32 else b"F") + network)

    def deserialize_cuda_engine(self, serialised):
        if self.unloadable:
            self.unloadable -= 1
            return None
        return self.engine_type(self, serialised)


class FakeRtx(FakeTensorRT):
    """`compiled` counts the contexts that were made without cached kernels."""

    ComputeCapability, engine_type = Capability, RtxEngine
    needed_flags, needed_targets = frozenset({Flag.REQUIRE_USER_ALLOCATION}), (Capability.CURRENT,)
    compiled, driver = 0, b"580.1"


def install(monkeypatch, version="10.3.0", module="tensorrt"):
    """As the only TensorRT."""
    trt = (FakeRtx if "rtx" in module else FakeTensorRT)(FakeCuda(), version)
    for name in MODULES:
        monkeypatch.setitem(sys.modules, name, trt if name == module else None)
    monkeypatch.setitem(sys.modules, "cuda.bindings", SimpleNamespace(runtime=trt.cuda))
    return trt
