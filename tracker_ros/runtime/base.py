"""What every back end offers."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from tracker_ros.errors import BackendError

STATE_PREFIX = "next_"


class TensorSpec(NamedTuple):
    shape: tuple[int, ...]
    dtype: np.dtype


class Runtime(ABC):
    """Runs the graphs of one model, from one thread at a time.

    An output called `next_NAME` is state. It is not returned: it stays on the device and feeds the
    input `NAME` of any of the model's graphs. State starts as zeros.
    """

    backend: str
    precision = "fp32"

    @abstractmethod
    def run(self, graph: str, **inputs: ArrayLike) -> dict[str, np.ndarray]:
        """Gives the outputs that are not state. The caller owns them."""

    @abstractmethod
    def read_state(self, name: str) -> np.ndarray:
        """A copy of one piece of state, for checks."""

    @abstractmethod
    def close(self) -> None:
        """Frees the device's resources. Closing twice is harmless."""


def conform(
    graph: str, inputs: Mapping[str, ArrayLike], specs: Mapping[str, TensorSpec]
) -> dict[str, np.ndarray]:
    """The inputs as arrays of the graph's types, or an error that names the misfit."""
    if inputs.keys() != specs.keys():
        raise BackendError(f"graph {graph} takes {sorted(specs)}, not {sorted(inputs)}")
    arrays = {name: np.ascontiguousarray(inputs[name], spec.dtype) for name, spec in specs.items()}
    for name, array in arrays.items():
        if array.shape != specs[name].shape:
            raise BackendError(
                f"input {name} of graph {graph} has shape {specs[name].shape}, not {array.shape}"
            )
    return arrays
