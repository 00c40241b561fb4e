"""Finds TensorRT, or else TensorRT-RTX, and holds all that differs between the two."""

from __future__ import annotations

import logging
from importlib import import_module
from typing import Any

from tracker_ros.errors import BackendError

log = logging.getLogger(__name__)
NOT_INSTALLED = "neither TensorRT nor TensorRT-RTX is installed"


class Context:
    """An engine's execution context, with all that must outlive it."""

    def __init__(self, engine: Any) -> None:
        # Fields are released in the order in which they are first set.
        self.api, self.engine = engine.create_execution_context(), engine

    def is_capturable(self, stream: int) -> bool:
        return True

    def new_kernels(self) -> bytes | None:
        """A runtime cache that would spare the next start some compiling."""
        return None


class RtxContext(Context):
    """TensorRT-RTX compiles kernels for each context, unless its runtime cache has them."""

    def __init__(self, engine: Any, kernels: bytes | None) -> None:
        self.api, self._config = None, engine.create_runtime_config()
        self._cache = None if self._config is None else self._config.create_runtime_cache()
        self.engine = engine
        if self._cache is None:
            raise BackendError("TensorRT-RTX cannot make a runtime cache")
        # It refuses kernels from another driver or GPU, and the cache then stays empty.
        self._is_cached = bool(kernels and self._cache.deserialize(kernels))
        if not self._config.set_runtime_cache(self._cache):
            raise BackendError("TensorRT-RTX refuses its runtime cache")
        self.api = engine.create_execution_context(self._config)

    def is_capturable(self, stream: int) -> bool:
        return bool(self.api.is_stream_capturable(stream))

    def new_kernels(self) -> bytes | None:
        kernels = None if self._is_cached or self._cache is None else self._cache.serialize()
        return None if kernels is None else bytes(kernels)


class TensorRt:
    """`api` is the library's Python module."""

    name, oldest = "TensorRT", (10, 3)

    def __init__(self, api: Any) -> None:
        self.api = api
        if tuple(map(int, api.__version__.split(".")[:2])) < self.oldest:
            oldest = ".".join(map(str, self.oldest))
            raise BackendError(f"{self} is too old: {oldest} or later is needed")

    def __str__(self) -> str:
        return f"{self.name} {self.api.__version__}"

    def configure(self, config: Any) -> None:
        """Adds to a builder's configuration what only this library needs."""

    def create_context(self, engine: Any, kernels: bytes | None) -> Context:
        return Context(engine)


class TensorRtRtx(TensorRt):
    name, oldest = "TensorRT-RTX", (1, 2)
    target = "CURRENT"
    """The compute capability to build for. Any named one needs no GPU."""

    def configure(self, config: Any) -> None:
        config.set_flag(self.api.BuilderFlag.REQUIRE_USER_ALLOCATION)  # CUDA graphs need it.
        config.num_compute_capabilities = 1
        if not config.set_compute_capability(getattr(self.api.ComputeCapability, self.target), 0):
            raise BackendError(f"{self} cannot build for this GPU")

    def create_context(self, engine: Any, kernels: bytes | None) -> Context:
        return RtxContext(engine, kernels)


MODULES = {"tensorrt": TensorRt, "tensorrt_rtx": TensorRtRtx, "tensorrt_rtx_bindings": TensorRtRtx}
"""In order of preference. The extra `rtx` installs the last."""


def find_tensorrt() -> TensorRt:
    """The first library that can be imported."""
    faults = []
    for module, library in MODULES.items():
        try:
            api = import_module(module)
        except (ImportError, OSError) as error:
            if not (isinstance(error, ModuleNotFoundError) and error.name == module):
                faults.append(f"{module} cannot be imported: {error}")
        else:
            for fault in faults:
                log.warning("%s", fault)
            return library(api)
    raise BackendError("; ".join(faults) or NOT_INSTALLED)
