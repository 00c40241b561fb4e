"""Keeps checked engines on disk. It only saves time: a cache that cannot be written is no error."""

from __future__ import annotations

import hashlib
import logging
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import filelock
import platformdirs

from tracker_ros.runtime.model import Model

log = logging.getLogger(__name__)
DIGEST_BYTES = hashlib.sha256().digest_size


class EngineCache:
    """The engines of one model on one `platform`: a GPU with its CUDA and TensorRT versions."""

    def __init__(self, model: Model, platform: str) -> None:
        key = hashlib.sha256(f"{platform} {model.graphs}".encode())
        for graph in model.graphs:
            key.update(model.graph_file(graph).read_bytes())
        root = os.environ.get("TRACKER_ROS_CACHE") or platformdirs.user_cache_dir("tracker_ros")
        self._folder = Path(root) / "engines" / f"{model.kind}-{key.hexdigest()[:24]}"
        self._graphs = list(model.graphs)

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Makes nodes that start together take turns, so that only the first one builds."""
        with ExitStack() as stack:
            try:
                self._folder.mkdir(parents=True, exist_ok=True)
                stack.enter_context(filelock.FileLock(str(self._folder / "lock")))
            except OSError as error:
                log.warning("cannot lock %s: %s", self._folder, error.strerror)
            yield

    def read(self, precision: str) -> dict[str, bytes] | None:
        engines = {}
        for graph in self._graphs:
            try:
                stored = self._file(graph, precision).read_bytes()
            except OSError:
                return None
            # TensorRT trusts what it deserialises, so damage has to be caught before.
            engines[graph] = stored[DIGEST_BYTES:]
            if hashlib.sha256(engines[graph]).digest() != stored[:DIGEST_BYTES]:
                return None
        return engines

    def write(self, precision: str, engines: dict[str, bytes]) -> None:
        try:
            for graph, engine in engines.items():
                partial = self._folder / "partial"
                partial.write_bytes(hashlib.sha256(engine).digest() + engine)
                partial.replace(self._file(graph, precision))
        except OSError as error:
            log.warning(
                "cannot store engines, so the next start builds them again: %s", error.strerror
            )

    def _file(self, graph: str, precision: str) -> Path:
        return self._folder / f"{graph}.{precision}.engine"
