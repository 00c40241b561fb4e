"""What every back end offers."""

from __future__ import annotations

from abc import ABC, abstractmethod

import numpy as np
from numpy.typing import ArrayLike

from tracker_ros.runtime.state import State, StateStore

CLOSED = "the tracker is closed"


class Runtime(ABC):
    """Runs the graphs of one model for any number of targets, from one thread at a time.

    An output called `next_NAME` is not returned: it stays on the device and feeds the input `NAME`
    of the model's graphs. Those of the graph `learn` go into the caller's `State`. The others are
    scratch, which the runtime holds until they are written again.
    """

    backend: str
    precision = "fp32"
    store: StateStore

    def new_state(self) -> State:
        """All zeros."""
        return State(self.store, self.store.zeros)

    @abstractmethod
    def run(
        self, graph: str, state: State | None = None, **inputs: ArrayLike
    ) -> dict[str, np.ndarray]:
        """Gives the other outputs, which the caller owns. With none, it need not wait."""

    @abstractmethod
    def read_scratch(self) -> dict[str, np.ndarray]:
        """A copy, for checks."""

    @abstractmethod
    def close(self) -> None:
        """Frees the device's resources, those of its states too. Closing twice is harmless."""
