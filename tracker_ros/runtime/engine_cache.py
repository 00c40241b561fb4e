"""Keeps checked engines on disk. It only saves time: a cache that cannot be written is no error."""

from __future__ import annotations

import hashlib
import logging
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import filelock

from tracker_ros.files.writing import write_file
from tracker_ros.runtime.model import Model, cache_folder

log = logging.getLogger(__name__)
DIGEST_BYTES = hashlib.sha256().digest_size
ENGINE, KERNELS = "engine", "kernels"
"""What is kept for a graph: its engine and, with TensorRT-RTX, its runtime cache."""


class EngineCache:
    """The engines of one model on one `platform`: a GPU with its CUDA and TensorRT versions."""

    def __init__(self, model: Model, platform: str) -> None:
        key = hashlib.sha256(f"{platform} {model.graphs}".encode())
        for file in model.network_files():
            key.update(file.read_bytes())
        self.folder = cache_folder() / "engines" / f"{model.kind}-{key.hexdigest()[:24]}"
        self._graphs = list(model.graphs)

    @contextmanager
    def locked(self, on_wait: Callable[[], object]) -> Iterator[None]:
        """Makes nodes that start together take turns, so that only the first one builds."""
        with ExitStack() as stack:
            try:
                self.folder.mkdir(parents=True, exist_ok=True)
                lock = filelock.FileLock(str(self.folder / "lock"))
                try:
                    stack.enter_context(lock.acquire(timeout=0))
                except filelock.Timeout:
                    on_wait()
                    stack.enter_context(lock)
            except OSError as error:
                log.warning("cannot lock %s: %s", self.folder, error.strerror)
            yield

    def read(self, precision: str, kind: str = ENGINE) -> dict[str, bytes]:
        """For every graph, or for none."""
        contents = {}
        for graph in self._graphs:
            try:
                stored = self._file(graph, precision, kind).read_bytes()
            except OSError:
                return {}
            # TensorRT trusts what it deserialises, so damage has to be caught before.
            contents[graph] = stored[DIGEST_BYTES:]
            if hashlib.sha256(contents[graph]).digest() != stored[:DIGEST_BYTES]:
                return {}
        return contents

    def write(self, precision: str, contents: dict[str, bytes], kind: str = ENGINE) -> bool:
        try:
            for graph, content in contents.items():
                digest = hashlib.sha256(content).digest()
                write_file(self._file(graph, precision, kind), digest + content)
        except OSError as error:
            what = "engines" if kind == ENGINE else kind
            log.warning(
                "cannot store %s, so the next start builds them again: %s", what, error.strerror
            )
            return False
        return True

    def _file(self, graph: str, precision: str, kind: str) -> Path:
        return self.folder / f"{graph}.{precision}.{kind}"
