"""Tensors in GPU memory: packed buffers, and the pool that holds states."""

from __future__ import annotations

import weakref
from collections.abc import Mapping
from functools import cached_property

import numpy as np

from tracker_ros.runtime.cuda import Stream
from tracker_ros.runtime.state import StateStore
from tracker_ros.runtime.tensors import Specs

ALIGNMENT = 256
"""What TensorRT asks of every tensor's address."""


class PackedBuffer:
    """Tensors that lie together on the device and in pinned memory, and so travel in one copy."""

    def __init__(self, stream: Stream, specs: Specs) -> None:
        self._stream, self._specs = stream, specs
        self._offsets, self.size = {}, 0
        for name, spec in specs.items():
            self._offsets[name] = self.size + -self.size % ALIGNMENT
            self.size = self._offsets[name] + spec.nbytes
        self.address = stream.device_bytes(self.size) if specs else 0
        self.addresses = {name: self.address + offset for name, offset in self._offsets.items()}

    def write(self, arrays: Mapping[str, np.ndarray]) -> None:
        """Into pinned memory, which no upload may still be reading."""
        for name, array in arrays.items():
            np.copyto(self._views[name], array)

    def read(self) -> dict[str, np.ndarray]:
        """From pinned memory, once the download has been waited for."""
        return {name: view.copy() for name, view in self._views.items()}

    def upload(self) -> None:
        if self.size:
            self._stream.upload(self.address, self._pinned)

    def download(self) -> None:
        if self.size:
            self._stream.download(self._pinned, self.address)

    def fetch(self) -> dict[str, np.ndarray]:
        self.download()
        self._stream.synchronise()
        return self.read()

    @cached_property
    def _pinned(self) -> np.ndarray:
        """Made on first use, since most buffers of state and scratch never leave the device."""
        return self._stream.pinned_bytes(self.size)

    @cached_property
    def _views(self) -> dict[str, np.ndarray]:
        return {
            name: np.ndarray(spec.shape, spec.dtype, self._pinned.data, self._offsets[name])
            for name, spec in self._specs.items()
        }


class Block:
    """One snapshot of a state on the device."""

    def __init__(self, address: int) -> None:
        self.address = address


class GpuStore(StateStore[Block]):
    """Engines read state from `current` and write it to `updated`, whichever target it is."""

    def __init__(self, stream: Stream, specs: Specs) -> None:
        self.specs, self._stream = specs, stream
        self.current, self.updated = PackedBuffer(stream, specs), PackedBuffer(stream, specs)
        self._spare: list[int] = []
        self.zeros = self._loaded = self._copy_of(self.current)

    def load(self, block: Block) -> None:
        """Puts a snapshot in `current`, unless it is there."""
        if block is not self._loaded and self.specs:
            self._stream.copy(self.current.address, block.address, self.current.size)
            self._loaded = block

    def take_updated(self) -> Block:
        return self._copy_of(self.updated)

    def upload(self, arrays: Mapping[str, np.ndarray]) -> Block:
        self._stream.synchronise()
        self.updated.write(arrays)
        self.updated.upload()
        return self.take_updated()

    def download(self, snapshot: Block) -> dict[str, np.ndarray]:
        self.load(snapshot)
        return self.current.fetch()

    def _copy_of(self, buffer: PackedBuffer) -> Block:
        if not self.specs:
            return Block(0)
        block = Block(self._spare.pop() if self._spare else self._stream.device_bytes(buffer.size))
        # Blocks are used again: `cudaFree` waits for the device, and a collector runs anywhere.
        weakref.finalize(block, self._spare.append, block.address)
        self._stream.copy(block.address, buffer.address, buffer.size)
        return block
