"""Chooses a back end."""

from __future__ import annotations

import logging
import sys

from tracker_ros.errors import BackendError, InputError
from tracker_ros.runtime.base import Runtime
from tracker_ros.runtime.cpu import CpuRuntime
from tracker_ros.runtime.engines import Progress, open_gpu
from tracker_ros.runtime.hardware import has_nvidia_gpu
from tracker_ros.runtime.model import Model

log = logging.getLogger(__name__)
BACKENDS = ("auto", "tensorrt", "cpu")
MAX_THREADS = 64


def open_runtime(
    model: Model, backend: str = "auto", threads: int = 1, progress: Progress | None = None
) -> Runtime:
    """Only `auto` falls back to the CPU, and it warns of that if the machine has a GPU."""
    if backend not in BACKENDS:
        raise InputError(f"unknown backend {backend!r}; choose from {', '.join(BACKENDS)}")
    if not isinstance(threads, int) or not 1 <= threads <= MAX_THREADS:
        raise InputError(f"threads must be 1 to {MAX_THREADS}, not {threads!r}")
    if backend != "cpu":
        try:
            return open_gpu(model, progress)
        except BackendError as error:
            if backend == "tensorrt":
                raise _naming_python(error) from None
            level = logging.WARNING if has_nvidia_gpu() else logging.DEBUG
            message = "%s runs on the CPU, because TensorRT cannot be used: %s"
            log.log(level, message, model.kind, _naming_python(error))
    try:
        return CpuRuntime(model, threads)
    except BackendError as error:
        if isinstance(error.__context__, ImportError):
            raise _naming_python(error) from None
        raise


def _naming_python(error: BackendError) -> BackendError:
    """A back end that seems missing is often in another Python than the one that colcon chose."""
    return BackendError(f"{error} (this Python is {sys.executable})")
