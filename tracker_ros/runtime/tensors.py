"""The roles of a model's tensors, which follow from their names."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from tracker_ros.errors import BackendError

KEPT_PREFIX = "next_"
"""An output `next_NAME` stays on the device, and feeds the input `NAME` of the model's graphs."""
LEARN = "learn"
"""What this graph keeps is a target's state. What the others keep is scratch."""


class TensorSpec(NamedTuple):
    shape: tuple[int, ...]
    dtype: np.dtype

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize


Specs = Mapping[str, TensorSpec]


class Signature(NamedTuple):
    inputs: Specs
    outputs: Specs

    @property
    def kept(self) -> Specs:
        """The outputs that stay on the device, by the names of the inputs that they feed."""
        return {
            name.removeprefix(KEPT_PREFIX): spec
            for name, spec in self.outputs.items()
            if name.startswith(KEPT_PREFIX)
        }


class Roles:
    """Sorts tensors into state, scratch, and for each graph what is fed and what is returned."""

    def __init__(self, graphs: Mapping[str, Signature]) -> None:
        self.state = graphs[LEARN].kept if LEARN in graphs else {}
        self.scratch: dict[str, TensorSpec] = {}
        for name, graph in graphs.items():
            if name == LEARN:
                continue
            # Either would let one target's calls reach another's results.
            if clash := graph.kept.keys() & (self.state.keys() | graph.inputs.keys()):
                raise BackendError(f"only graph {LEARN} may update {min(clash)}, not graph {name}")
            self.scratch |= graph.kept
        kept = {**self.state, **self.scratch}
        self.fed: dict[str, Specs] = {}
        self.returned: dict[str, Specs] = {}
        for name, graph in graphs.items():
            for tensor, spec in (*graph.inputs.items(), *graph.kept.items()):
                if kept.get(tensor, spec) != spec:
                    raise BackendError(f"the model's graphs disagree on the shape of {tensor}")
            self.fed[name] = {k: v for k, v in graph.inputs.items() if k not in kept}
            self.returned[name] = {
                k: v for k, v in graph.outputs.items() if not k.startswith(KEPT_PREFIX)
            }
        self.stateful = {
            name
            for name, graph in graphs.items()
            if self.state.keys() & {*graph.inputs, *graph.kept}
        }
        """The graphs that read or write state."""


def conform(owner: str, values: Mapping[str, ArrayLike], specs: Specs) -> dict[str, np.ndarray]:
    """The values as arrays of the right types, or an error that names the misfit."""
    if values.keys() != specs.keys():
        raise BackendError(f"{owner} takes {sorted(specs)}, not {sorted(values)}")
    arrays = {name: np.ascontiguousarray(values[name], spec.dtype) for name, spec in specs.items()}
    for name, array in arrays.items():
        if array.shape != specs[name].shape:
            raise BackendError(
                f"{name} of {owner} has shape {specs[name].shape}, not {array.shape}"
            )
    return arrays
