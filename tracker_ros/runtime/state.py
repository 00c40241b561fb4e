"""What a model has learned about one target."""

from __future__ import annotations

import copy
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from tracker_ros.errors import BackendError
from tracker_ros.runtime.tensors import Specs, conform

Snapshot = TypeVar("Snapshot")


class State:
    """It stays on the device, as a snapshot that never changes: learning puts a new one here.

    So copies share their memory, which is released when the last of them is freed or collected.
    """

    def __init__(self, store: StateStore, snapshot: Any) -> None:
        self.store = store
        self.set(snapshot)

    def set(self, snapshot: Any) -> None:
        """For back ends."""
        self.snapshot, self.version = snapshot, object()
        """States with the same `version` hold the same values."""

    def copy(self) -> State:
        self.store.snapshot_of(self)
        return copy.copy(self)

    def save(self) -> dict[str, np.ndarray]:
        """The caller owns the arrays. It waits for the device."""
        return self.store.download(self.store.snapshot_of(self))

    def restore(self, arrays: Mapping[str, ArrayLike]) -> None:
        """Takes what `save` gave, on any back end of the same model."""
        self.set(self.store.upload(conform("the state", arrays, self.store.specs)))

    def free(self) -> None:
        self.set(None)


class StateStore(ABC, Generic[Snapshot]):
    """A back end's memory for the states of one model."""

    specs: Specs
    zeros: Snapshot

    @abstractmethod
    def upload(self, arrays: Mapping[str, np.ndarray]) -> Snapshot: ...

    @abstractmethod
    def download(self, snapshot: Snapshot) -> dict[str, np.ndarray]: ...

    def snapshot_of(self, state: State | None) -> Snapshot:
        if state is None or state.store is not self:
            raise BackendError("this call needs a state that the same runtime made")
        if state.snapshot is None:
            raise BackendError("the state has been freed")
        snapshot: Snapshot = state.snapshot
        return snapshot
