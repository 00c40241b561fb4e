"""Stores what a model's graphs answer to a tracker's real calls, and holds a back end to it.

In the archive, `STEP/GRAPH/in/NAME` is an input; `out` and `state` in place of `in` are samples
of what that call returned, and of what it left on the device.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from tracker_ros.errors import InputError
from tracker_ros.runtime.base import Runtime
from tracker_ros.runtime.state import State

SAMPLES = 1024
TOLERANCE = 0.02
"""Relative L2 error. Rounding stays far below it, and a wrong engine is far above."""
FP32_TOLERANCE = 0.002


class Recorder(Runtime):
    """Passes calls on and remembers one target's. `written` names what each graph keeps."""

    def __init__(self, runtime: Runtime, written: Mapping[str, list[str]]) -> None:
        self.backend, self.store = runtime.backend, runtime.store
        self._runtime, self._written = runtime, written
        self._arrays: dict[str, np.ndarray] = {}
        self._step = 0

    def run(
        self, graph: str, state: State | None = None, **inputs: ArrayLike
    ) -> dict[str, np.ndarray]:
        outputs = self._runtime.run(graph, state, **inputs)
        kept = self.read_scratch() | (state.save() if state else {})
        groups = {
            "in": {name: np.array(value) for name, value in inputs.items()},
            "out": {name: _sample(value) for name, value in outputs.items()},
            "state": {name: _sample(kept[name]) for name in self._written[graph]},
        }
        for role, arrays in groups.items():
            self._arrays |= {f"{self._step}/{graph}/{role}/{k}": v for k, v in arrays.items()}
        self._step += 1
        return outputs

    def read_scratch(self) -> dict[str, np.ndarray]:
        return self._runtime.read_scratch()

    def close(self) -> None:
        self._runtime.close()

    def save(self, path: Path) -> None:
        np.savez_compressed(path, **self._arrays)  # type: ignore[arg-type]


def find_mismatch(runtime: Runtime, path: Path, tolerance: float = TOLERANCE) -> str | None:
    """Replays the stored calls, and describes the first answer that is wrong."""
    state = runtime.new_state()
    for (_, graph), stored in sorted(_read_calls(path).items()):
        try:
            outputs = runtime.run(graph, state, **stored["in"])
            outputs = runtime.read_scratch() | state.save() | outputs
            pairs = {
                k: (_sample(outputs[k]), v) for k, v in (stored["out"] | stored["state"]).items()
            }
        except KeyError as missing:
            return f"it has no graph or output {missing}"
        for name, (actual, expected) in pairs.items():
            with np.errstate(all="ignore"):
                error = np.linalg.norm(actual - expected)
            error /= max(float(np.linalg.norm(expected)), 1e-6)
            if not error <= tolerance:
                return f"output {name} of graph {graph} is off by {error:.1%}"
    return None


def _read_calls(path: Path) -> dict[tuple[int, str], dict[str, dict[str, np.ndarray]]]:
    calls: dict[tuple[int, str], dict[str, dict[str, np.ndarray]]]
    calls = defaultdict(lambda: defaultdict(dict))
    try:
        with np.load(path) as archive:
            for key, array in archive.items():
                step, graph, role, name = key.split("/")
                calls[int(step), graph][role][name] = array
    except Exception as error:  # Those of zipfile, zlib and NumPy share no base class.
        raise InputError(f"{path} is damaged: {error}") from None
    return calls


def _sample(array: np.ndarray) -> np.ndarray:
    # The golden ratio spreads the picks over every axis, whatever the shape.
    picks = (np.arange(SAMPLES) * 0.6180339887498949 % 1 * array.size).astype(int)
    return array.flatten() if array.size <= SAMPLES else array.ravel()[picks]
