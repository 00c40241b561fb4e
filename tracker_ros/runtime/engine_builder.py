"""Compiles an ONNX file into a serialised TensorRT engine."""

from __future__ import annotations

from functools import cache
from pathlib import Path
from typing import Any

from tracker_ros.errors import BackendError
from tracker_ros.runtime.library import TensorRt

WORKSPACE_BYTES = 1 << 30


@cache
def trt_logger(trt: Any) -> Any:
    """TensorRT keeps the first logger for the life of the process, so there is only one."""
    return trt.Logger(trt.Logger.WARNING)


def build_engine(library: TensorRt, graph_file: Path, *, exact: bool) -> bytes:
    """`exact` forbids TF32, which rounds the inputs of FP32 products to 10 bits."""
    trt = library.api
    builder = trt.Builder(trt_logger(trt))
    # The flag's value differs between TensorRT 10 and 11.
    network = builder.create_network(1 << int(trt.NetworkDefinitionCreationFlag.STRONGLY_TYPED))
    if network is None:
        raise BackendError("TensorRT cannot create a network")
    parser = trt.OnnxParser(network, trt_logger(trt))
    if not parser.parse_from_file(str(graph_file.resolve())):
        errors = "; ".join(str(parser.get_error(index)) for index in range(parser.num_errors))
        raise BackendError(f"{library} cannot parse {graph_file}: {errors}")
    config = builder.create_builder_config()
    # A Jetson shares its memory with the rest of the robot.
    config.set_memory_pool_limit(trt.MemoryPoolType.WORKSPACE, WORKSPACE_BYTES)
    if exact:
        config.clear_flag(trt.BuilderFlag.TF32)
    library.configure(config)
    engine = builder.build_serialized_network(network, config)
    if engine is None:
        raise BackendError(f"{library} cannot build {graph_file}; its log above says why")
    return bytes(engine)
