"""Gets a model's engines: from the cache or built now, in FP16 if that passes the check."""

from __future__ import annotations

import logging
from collections.abc import Callable

from tracker_ros.errors import BackendError
from tracker_ros.runtime.cuda import Cuda
from tracker_ros.runtime.engine_builder import build_engine
from tracker_ros.runtime.engine_cache import KERNELS, EngineCache
from tracker_ros.runtime.gpu import GpuRuntime
from tracker_ros.runtime.library import TensorRt, find_tensorrt
from tracker_ros.runtime.model import Model
from tracker_ros.runtime.self_check import find_mismatch

log = logging.getLogger(__name__)
Progress = Callable[[str], object]


def open_gpu(model: Model, progress: Progress | None = None, ahead: bool = False) -> GpuRuntime:
    """Building `ahead` tries FP16 again if it once failed, and insists on storing the engines."""

    def report(message: str) -> None:
        log.info("%s", message)
        if progress:
            progress(message)

    library, cuda = gpu_libraries()
    log.info("%s uses %s", model.kind, library)
    cache = EngineCache(model, f"{cuda.describe()} {library}")
    has_half = any(model.graph_file(g, half=True) != model.graph_file(g) for g in model.graphs)
    precisions = ("fp16", "fp32") if has_half else ("fp32",)
    with cache.locked(lambda: report(f"waiting for another process's {model.kind} engines")):
        for precision in precisions[:1] if ahead else precisions:
            if cached := cache.read(precision):
                kernels = cache.read(precision, KERNELS)
                try:
                    runtime = _checked(GpuRuntime(library, cuda, cached, kernels, precision), model)
                except BackendError as error:
                    log.warning("the cached %s engines are unusable: %s", model.kind, str(error))
                    continue
                cache.write(precision, runtime.new_kernels(), KERNELS)
                return runtime
        for precision in precisions:
            try:
                engines = _built(library, model, precision, report)
                runtime = _checked(GpuRuntime(library, cuda, engines, {}, precision), model)
            except BackendError as error:
                failure = f"the {precision} {model.kind} engines are refused: {error}"
                log.warning("%s", failure)
                continue
            if cache.write(precision, engines):
                cache.write(precision, runtime.new_kernels(), KERNELS)
            elif ahead:
                runtime.close()
                raise BackendError(f"the engines work, but cannot be stored in {cache.folder}")
            return runtime
    raise BackendError(failure)


def gpu_libraries() -> tuple[TensorRt, Cuda]:
    try:
        from cuda.bindings import runtime
    except (ImportError, OSError) as error:
        raise BackendError(f"cuda-bindings is needed: {error}") from None
    # Without a device, TensorRT's own objects may crash instead of raising.
    cuda = Cuda(runtime)
    return find_tensorrt(), cuda


def _built(library: TensorRt, model: Model, precision: str, report: Progress) -> dict[str, bytes]:
    engines = {}
    for number, (graph, exact) in enumerate(model.graphs.items(), 1):
        half = precision == "fp16" and not exact
        step = f"{number} of {len(model.graphs)}"
        report(f"building {model.kind} engine {step}: {graph}, {'fp16' if half else 'fp32'}")
        engines[graph] = build_engine(library, model.graph_file(graph, half), exact=not half)
    return engines


def _checked(runtime: GpuRuntime, model: Model) -> GpuRuntime:
    try:
        if mismatch := find_mismatch(runtime, model.check_file):
            raise BackendError(mismatch)
    except BaseException:
        runtime.close()
        raise
    return runtime
