"""The CPU back end: ONNX Runtime."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from tracker_ros.errors import BackendError, InputError
from tracker_ros.runtime.base import CLOSED, Runtime
from tracker_ros.runtime.model import Model
from tracker_ros.runtime.self_check import FP32_TOLERANCE, find_mismatch
from tracker_ros.runtime.state import State, StateStore
from tracker_ros.runtime.tensors import (
    KEPT_PREFIX,
    LEARN,
    Roles,
    Signature,
    Specs,
    TensorSpec,
    conform,
)

DTYPES: dict[str, Any] = {"tensor(float)": np.float32, "tensor(uint8)": np.uint8}
FATAL = 4
Arrays = dict[str, np.ndarray]


class CpuStore(StateStore[Arrays]):
    def __init__(self, specs: Specs) -> None:
        self.specs, self.zeros = specs, _zeros(specs)

    def upload(self, arrays: Mapping[str, np.ndarray]) -> Arrays:
        return _copies(arrays)

    def download(self, snapshot: Arrays) -> Arrays:
        return _copies(snapshot)


class CpuRuntime(Runtime):
    backend = "cpu"
    store: CpuStore

    def __init__(self, model: Model, threads: int = 1) -> None:
        self._sessions = {graph: _session(model, graph, threads) for graph in model.graphs}
        self._signatures = {
            graph: Signature(_specs(session.get_inputs()), _specs(session.get_outputs()))
            for graph, session in self._sessions.items()
        }
        self._kept = {graph: list(signature.kept) for graph, signature in self._signatures.items()}
        self._roles = Roles(self._signatures)
        self.store, self._scratch = CpuStore(self._roles.state), _zeros(self._roles.scratch)
        if model.may_be_damaged:
            if mismatch := find_mismatch(self, model.check_file, FP32_TOLERANCE):
                raise InputError(f"the model in {model.folder} is damaged: {mismatch}")
            self._scratch = _zeros(self._roles.scratch)

    def run(self, graph: str, state: State | None = None, **inputs: ArrayLike) -> Arrays:
        if not self._sessions:
            raise BackendError(CLOSED)
        at_hand = self._scratch | conform(f"graph {graph}", inputs, self._roles.fed[graph])
        if graph in self._roles.stateful:
            at_hand |= self.store.snapshot_of(state)
        feeds = {name: at_hand[name] for name in self._signatures[graph].inputs}
        names = list(self._signatures[graph].outputs)
        outputs = dict(zip(names, self._sessions[graph].run(names, feeds), strict=True))
        kept = {name: outputs.pop(KEPT_PREFIX + name) for name in self._kept[graph]}
        if graph == LEARN and state:
            state.set(kept)
        else:
            self._scratch |= kept
        return outputs

    def read_scratch(self) -> Arrays:
        return _copies(self._scratch)

    def close(self) -> None:
        self._sessions.clear()


def _session(model: Model, graph: str, threads: int) -> Any:
    try:
        # Some builds abort a Jetson's process on import, so only this back end may import it.
        import onnxruntime
    except ImportError as error:
        raise BackendError(
            f"the CPU back end needs onnxruntime ({error}); see docs/install.md"
        ) from None
    options = onnxruntime.SessionOptions()
    options.log_severity_level = FATAL  # It would print each error before it raises it.
    options.intra_op_num_threads = threads
    # The robot needs its other cores between frames.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    path = model.graph_file(graph)
    try:
        return onnxruntime.InferenceSession(str(path.resolve()), options, ["CPUExecutionProvider"])
    except Exception as error:  # Its errors share no base class.
        raise BackendError(f"{path}: {' '.join(str(error).split())}") from None


def _specs(tensors: list[Any]) -> Specs:
    return {t.name: TensorSpec(tuple(t.shape), np.dtype(DTYPES[t.type])) for t in tensors}


def _zeros(specs: Specs) -> Arrays:
    return {name: np.zeros(*spec) for name, spec in specs.items()}


def _copies(arrays: Mapping[str, np.ndarray]) -> Arrays:
    return {name: array.copy() for name, array in arrays.items()}
