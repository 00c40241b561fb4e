"""Tries things in other processes, since a broken library may abort the one that imports it."""

from __future__ import annotations

import os
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

NODE_SCRIPT = "lib/tracker_ros/tracker_node"
GPU = """
from cuda.bindings import runtime
from tracker_ros.runtime.cuda import Cuda
print(Cuda(runtime).describe())
"""
TENSORRT = "from tracker_ros.runtime.library import find_tensorrt; print(find_tensorrt())"


class Outcome(NamedTuple):
    ok: bool
    text: str
    """The last line of the output, or of the error."""

    @property
    def is_missing(self) -> bool:
        return self.text.startswith("ModuleNotFoundError")


def attempt(*arguments: str, python: str = sys.executable, show_log: bool = False) -> Outcome:
    try:
        done = subprocess.run(
            [python, *arguments],
            stdout=subprocess.PIPE,
            stderr=None if show_log else subprocess.PIPE,
            text=True,
            errors="replace",
        )
    except OSError as error:
        return Outcome(False, str(error))
    lines = ((done.returncode and done.stderr) or done.stdout).strip().splitlines()
    if done.returncode < 0 or (done.returncode and not lines):
        return Outcome(False, f"the process died with status {done.returncode}")
    return Outcome(not done.returncode, lines[-1] if lines else "")


def version(module: str, python: str = sys.executable) -> Outcome:
    code = f"import {module} as m; print(getattr(m, '__version__', 'found'))"
    return attempt("-c", code, python=python)


def gpu() -> Outcome:
    return _ask_runtime(GPU, sys.executable)


def tensorrt(python: str = sys.executable) -> Outcome:
    """The library that the GPU back end would use, or why there is none."""
    return _ask_runtime(TENSORRT, python)


def _ask_runtime(code: str, python: str) -> Outcome:
    outcome = attempt("-c", code, python=python)
    return outcome._replace(text=outcome.text.removeprefix("tracker_ros.errors.BackendError: "))


def node_interpreter() -> str | None:
    """The Python that `ros2 run` and `ros2 launch` would start, which colcon chose."""
    for prefix in filter(None, os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep)):
        if (script := Path(prefix) / NODE_SCRIPT).is_file():
            first = script.read_text(errors="replace").partition("\n")[0].removeprefix("#!")
            return next((word for word in first.split() if "python" in Path(word).name), None)
    return None
