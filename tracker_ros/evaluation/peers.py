"""Others' trackers, with default settings, behind the same two calls as ours."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from tracker_ros import BackendError, Box, InputError, Result
from tracker_ros.evaluation.nanotrack import NanoTrack

IN_OPENCV = {"kcf": "TrackerKCF", "csrt": "TrackerCSRT", "nano": "TrackerNano"}
NANOTRACKS = "nano", "nano-ort"
PEERS = *IN_OPENCV, "nano-ort"


class Peer:
    """Its score is NaN: the peers' are not chances. All use as many threads as OpenCV does."""

    def __init__(self, name: str, nano_models: Path | None = None) -> None:
        self.backend = "opencv" if name in IN_OPENCV else "cpu"
        self._name, self._factory = name, _factory(name, nano_models)

    def init(self, image: np.ndarray, box: Iterable[float], stamp: float | None = None) -> Result:
        start = Box(*box)
        with self._refusing():
            self._tracker = self._factory()
            self._tracker.init(image, tuple(round(value) for value in start))
        return Result(start, math.nan)

    def update(self, image: np.ndarray, stamp: float | None = None) -> Result:
        with self._refusing():
            found, box = self._tracker.update(image)
        return Result(Box(*map(float, box)) if found else None, math.nan)

    @contextmanager
    def _refusing(self) -> Iterator[None]:
        """OpenCV meets a box or a model that it cannot use with a failed assertion."""
        try:
            yield
        except cv2.error as error:
            raise InputError(f"{self._name} failed: {' '.join(str(error).split())}") from None


def installed_peers(nano_models: Path | None) -> list[str]:
    built_in = [name for name in ("kcf", "csrt") if hasattr(cv2, f"{IN_OPENCV[name]}_create")]
    return built_in + list(NANOTRACKS) * bool(nano_models)


def _factory(name: str, nano_models: Path | None) -> Callable[[], Any]:
    if name not in IN_OPENCV:
        tracker = NanoTrack(*_nano_files(name, nano_models), cv2.getNumThreads())
        return lambda: tracker
    create = getattr(cv2, f"{IN_OPENCV[name]}_create", None)
    if create is None:
        raise BackendError(f"this OpenCV has no {name}; use opencv-contrib-python-headless")
    if name != "nano":
        return create
    parameters = cv2.TrackerNano.Params()
    parameters.backbone, parameters.neckhead = map(str, _nano_files(name, nano_models))
    return partial(create, parameters)


def _nano_files(name: str, folder: Path | None) -> tuple[Path, Path]:
    files = [
        sorted(folder.glob(f"*{part}*.onnx")) if folder else [] for part in ("backbone", "head")
    ]
    if any(len(matches) != 1 for matches in files):
        raise InputError(
            f"{name} needs --nano-models DIR, with one *backbone*.onnx and one *head*.onnx"
        )
    return files[0][0], files[1][0]
