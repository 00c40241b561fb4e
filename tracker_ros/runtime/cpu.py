"""The CPU back end: ONNX Runtime."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from tracker_ros.errors import BackendError
from tracker_ros.runtime.base import STATE_PREFIX, Runtime, TensorSpec, conform
from tracker_ros.runtime.model import Model

DTYPES: dict[str, Any] = {"tensor(float)": np.float32, "tensor(uint8)": np.uint8}


class CpuRuntime(Runtime):
    backend = "cpu"

    def __init__(self, model: Model, threads: int = 1) -> None:
        self._sessions = {graph: _session(model, graph, threads) for graph in model.graphs}
        self._outputs = {g: [o.name for o in s.get_outputs()] for g, s in self._sessions.items()}
        self._state = {
            output.name.removeprefix(STATE_PREFIX): np.zeros(*_spec(output))
            for session in self._sessions.values()
            for output in session.get_outputs()
            if output.name.startswith(STATE_PREFIX)
        }
        self._fed: dict[str, dict[str, TensorSpec]] = {}
        self._held: dict[str, list[str]] = {}
        for graph, session in self._sessions.items():
            inputs = session.get_inputs()
            self._fed[graph] = {i.name: _spec(i) for i in inputs if i.name not in self._state}
            self._held[graph] = [i.name for i in inputs if i.name in self._state]

    def run(self, graph: str, **inputs: ArrayLike) -> dict[str, np.ndarray]:
        if not self._sessions:
            raise BackendError("the tracker is closed")
        feeds = conform(graph, inputs, self._fed[graph])
        feeds.update((name, self._state[name]) for name in self._held[graph])
        names, results = self._outputs[graph], {}
        for name, value in zip(names, self._sessions[graph].run(names, feeds), strict=True):
            if name.startswith(STATE_PREFIX):
                self._state[name.removeprefix(STATE_PREFIX)] = value
            else:
                results[name] = value
        return results

    def read_state(self, name: str) -> np.ndarray:
        return self._state[name].copy()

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
    options.intra_op_num_threads = threads
    # The robot needs its other cores between frames.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    path = model.graph_file(graph)
    try:
        return onnxruntime.InferenceSession(str(path.resolve()), options, ["CPUExecutionProvider"])
    except Exception as error:  # Its errors share no base class.
        raise BackendError(f"{path}: {error}") from None


def _spec(tensor: Any) -> TensorSpec:
    return TensorSpec(tuple(tensor.shape), np.dtype(DTYPES[tensor.type]))
