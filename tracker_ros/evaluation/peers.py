"""OpenCV's trackers, with default settings, behind the same two calls as ours."""

from __future__ import annotations

import math
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from tracker_ros import BackendError, Box, InputError, Result

PEERS = {"kcf": "TrackerKCF", "csrt": "TrackerCSRT", "nano": "TrackerNano"}


class Peer:
    """Its score is NaN: OpenCV's are not chances."""

    def __init__(self, name: str, nano_models: Path | None = None) -> None:
        factory = getattr(cv2, f"{PEERS[name]}_create", None)
        if factory is None:
            raise BackendError(f"this OpenCV has no {name}; use opencv-contrib-python-headless")
        self._factory = factory
        self._arguments = [_nano_parameters(nano_models)] if name == "nano" else []

    def init(self, image: np.ndarray, box: Iterable[float], stamp: float | None = None) -> Result:
        start = Box(*box)
        self._tracker = self._factory(*self._arguments)
        self._tracker.init(image, tuple(round(value) for value in start))
        return Result(start, math.nan)

    def update(self, image: np.ndarray, stamp: float | None = None) -> Result:
        found, box = self._tracker.update(image)
        return Result(Box(*map(float, box)) if found else None, math.nan)


def installed_peers(nano_models: Path | None) -> list[str]:
    built_in = [name for name in ("kcf", "csrt") if hasattr(cv2, f"{PEERS[name]}_create")]
    return built_in + ["nano"] * bool(nano_models)


def _nano_parameters(folder: Path | None) -> Any:
    files = [
        sorted(folder.glob(f"*{part}*.onnx")) if folder else [] for part in ("backbone", "head")
    ]
    if any(len(matches) != 1 for matches in files):
        raise InputError(
            "nano needs --nano-models DIR, with one *backbone*.onnx and one *head*.onnx"
        )
    parameters = cv2.TrackerNano.Params()
    parameters.backbone, parameters.neckhead = (str(matches[0]) for matches in files)
    return parameters
