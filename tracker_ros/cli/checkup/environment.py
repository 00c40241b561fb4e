"""Looks at the libraries, the GPU, the cache and the node's interpreter, and names fixes."""

from __future__ import annotations

import os
import platform
import sys
import tempfile
from collections.abc import Iterator
from importlib import metadata
from typing import NamedTuple

from tracker_ros import __version__
from tracker_ros.cli.checkup import probes
from tracker_ros.cli.checkup.probes import Outcome
from tracker_ros.runtime.hardware import has_nvidia_gpu, is_jetson
from tracker_ros.runtime.library import NOT_INSTALLED, TensorRtRtx

OPENCV_WHEELS = [f"opencv-{a}python{b}" for a in ("", "contrib-") for b in ("", "-headless")]
REQUIRED = "numpy", "cv2", "PIL", "filelock", "platformdirs", "tqdm"
NODE_LIBRARIES = *REQUIRED, "onnxruntime", "cuda.bindings"
OPTIONAL_MESSAGES = {
    "vision_msgs": "topics of detections",
    "tf2_msgs": "transforms between frames",
    "nav2_msgs": "following through Nav2",
}


class Finding(NamedTuple):
    subject: str
    text: str
    fix: str | None = None
    is_fault: bool = False
    """False for what only limits the choice, such as having no GPU."""


class Environment:
    def __init__(self) -> None:
        names = *NODE_LIBRARIES, "av", "rclpy"
        self._modules = {name: probes.version(name) for name in names}
        self._tensorrt = probes.tensorrt()
        self._gpu = probes.gpu() if self._has("cuda.bindings") else None

    @property
    def can_track(self) -> bool:
        return self._has(*REQUIRED)

    @property
    def backends(self) -> list[str]:
        has_gpu = bool(self._gpu and self._gpu.ok and self._tensorrt.ok)
        return ["cpu"] * self._has("onnxruntime") + ["tensorrt"] * has_gpu

    def findings(self) -> Iterator[Finding]:
        yield Finding("tracker_ros", __version__)
        yield Finding(
            "python", f"{platform.python_version()}, {platform.machine()}, {sys.executable}"
        )
        for name, outcome in self._modules.items():
            yield self._module(name, outcome)
        if self._has("rclpy"):
            yield from map(_messages, OPTIONAL_MESSAGES)
        if len(wheels := [name for name in OPENCV_WHEELS if _is_installed(name)]) > 1:
            fix = f"pip uninstall {' '.join(wheels)}, then install only one of them"
            yield Finding("opencv", "several wheels overwrite each other's cv2", fix, True)
        yield self._tensorrt_finding()
        yield self._gpu_finding()
        if self.backends:
            yield Finding("back end", f"auto tries {' first, then '.join(self.backends[::-1])}")
        else:
            yield Finding("back end", "none", "install one; see docs/install.md", True)
        if self.can_track:
            yield _cache()
        if (python := probes.node_interpreter()) and python != sys.executable:
            yield self._interpreter(python)

    def _has(self, *names: str) -> bool:
        return all(self._modules[name].ok for name in names)

    def _module(self, name: str, outcome: Outcome) -> Finding:
        if outcome.ok:
            return Finding(name, outcome.text)
        fix = {
            "numpy": "install NumPy 1.21 or later",
            "cv2": "apt install python3-opencv, or without ROS: pip install opencv-python-headless",
            "onnxruntime": 'for the CPU: pip install onnxruntime "numpy<2"',
            "cuda.bindings": "for a GPU: pip install cuda-bindings, of your CUDA's major version",
            "av": "for commands that read or write video: pip install av",
            "rclpy": "for the node: source a ROS 2 installation made for this Python version",
        }.get(name, "rosdep install, or without ROS: pip install this package again")
        if outcome.is_missing:
            return Finding(name, "not installed", fix, name in REQUIRED)
        return self._broken(name, outcome, fix)

    def _broken(self, name: str, outcome: Outcome, fix: str) -> Finding:
        is_numpy_2 = self._has("numpy") and not self._modules["numpy"].text.startswith("1.")
        if is_numpy_2 and any(word in outcome.text for word in ("numpy", "_ARRAY_API")):
            fix = 'it was built for NumPy 1: pip install "numpy<2"'
        return Finding(name, outcome.text, fix, True)

    def _tensorrt_finding(self) -> Finding:
        if self._tensorrt.ok:
            return Finding("tensorrt", self._tensorrt.text)
        source = (
            "sudo apt install nvidia-jetpack, on JetPack 6.1 or later"
            if is_jetson()
            else "TensorRT 10.3 to 11, or on a PC, pip install -r requirements/rtx.txt"
        )
        fix = f"for a GPU: {source} (a venv may need --system-site-packages)"
        if self._tensorrt.text == NOT_INSTALLED:
            return Finding("tensorrt", NOT_INSTALLED, fix)
        return self._broken("tensorrt", self._tensorrt, fix)

    def _gpu_finding(self) -> Finding:
        if self._gpu and self._gpu.ok:
            return Finding("gpu", self._gpu.text)
        # TensorRT-RTX is also installed for tests, on machines without a GPU.
        expects_gpu = self._tensorrt.ok and not self._tensorrt.text.startswith(TensorRtRtx.name)
        if not (expects_gpu or has_nvidia_gpu()):
            return Finding("gpu", "this machine has no NVIDIA GPU")
        if self._gpu is None:
            return Finding("gpu", "unknown", "install cuda-bindings to find out")
        fix = (
            "for a GPU: install NVIDIA's driver (in a container, pass the GPU in), "
            'and match cuda-bindings to its CUDA; JetPack 6 needs "cuda-bindings<13"'
        )
        return Finding("gpu", self._gpu.text, fix, expects_gpu)

    def _interpreter(self, python: str) -> Finding:
        needed = [name for name in NODE_LIBRARIES if self._has(name)]
        lacking = [name for name in needed if not probes.version(name, python).ok]
        if self._tensorrt.ok and not probes.tensorrt(python).ok:
            lacking.append(self._tensorrt.text)
        if not lacking:
            return Finding("node's python", python)
        fix = (
            f"rebuild with this one: {sys.executable} -m colcon build --packages-select tracker_ros"
        )
        return Finding("node's python", f"{python} cannot import {', '.join(lacking)}", fix, True)


def _messages(package: str) -> Finding:
    outcome = probes.version(f"{package}.msg")
    if outcome.ok:
        return Finding(package, outcome.text)
    apt_name = f"ros-{os.environ.get('ROS_DISTRO', '$ROS_DISTRO')}-{package.replace('_', '-')}"
    fix = f"for {OPTIONAL_MESSAGES[package]}: sudo apt install {apt_name}"
    if outcome.is_missing:
        return Finding(package, "not installed", fix)
    return Finding(package, outcome.text, fix, True)


def _cache() -> Finding:
    from tracker_ros.runtime.model import cache_folder

    folder = cache_folder()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryFile(dir=folder, buffering=0) as probe:
            probe.write(bytes(1 << 16))
    except OSError as error:
        fix = "engines are rebuilt at every start; set TRACKER_ROS_CACHE to a writable folder"
        return Finding("cache", f"{folder}: {error.strerror}", fix)
    return Finding("cache", f"{folder}, {len(list(folder.glob('engines/*/*.engine')))} engines")


def _is_installed(distribution: str) -> bool:
    return any(metadata.distributions(name=distribution))
