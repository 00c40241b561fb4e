"""The steps that trackers with a `describe` graph have in common."""

from __future__ import annotations

import weakref
from collections.abc import Sequence
from dataclasses import dataclass, field

import cv2
import numpy as np

from tracker_ros.errors import InputError
from tracker_ros.frame import NOMINAL_PERIOD, Frame
from tracker_ros.geometry import Box
from tracker_ros.runtime.base import Runtime
from tracker_ros.trackers.base import LESSON_SECONDS

MAX_FRAMES_A_LESSON = 4.0
"""After a gap, one view must not displace all that was learned."""
PADDINGS = "edge", "black", "mean"


@dataclass(frozen=True)
class CropSettings:
    crop: int
    target: float
    padding: str = field(default="edge", kw_only=True)
    """What a crop shows beyond the image. It must be what the model was trained with."""

    def __post_init__(self) -> None:
        if self.padding not in PADDINGS:
            raise InputError(f"padding must be one of {', '.join(PADDINGS)}, not {self.padding!r}")


class SearchCrop:
    """The crop whose features are on the device. Learning reuses what locating described.

    With several `factors` it is a pyramid: the window, grown by each of them.
    """

    def __init__(
        self, runtime: Runtime, settings: CropSettings, factors: Sequence[float] = (1.0,)
    ) -> None:
        self._runtime, self._settings, self._factors = runtime, settings, factors

    def window_for(self, box: Box) -> Box:
        return box.window(self._settings.crop / self._settings.target)

    def start(self, frame: Frame, window: Box) -> None:
        self._fill = padding_colour(self._settings, frame)
        self._shown: tuple[weakref.ref[Frame], Box] | None = None
        self._lesson_stamp = frame.stamp
        self.show(frame, window)

    def show(self, frame: Frame, window: Box) -> bool:
        """False if that crop was on the device already."""
        if self._shown == (weakref.ref(frame), window):
            return False
        side = self._settings.crop
        crops = [frame.crop(window.grown(f), side, fill=self._fill) for f in self._factors]
        self._describe(crops)
        self._shown, self._window = (weakref.ref(frame), window), window
        return True

    def as_input(self, box: Box, factor: float = 1.0) -> list[list[float]]:
        """A box as the graphs take it: centre and size in the crop's pixels."""
        inside = box.to_crop(self._window.grown(factor), self._settings.crop)
        return [[*inside.centre, inside.w, inside.h]]

    def is_lesson_due(self, frame: Frame) -> bool:
        return frame.stamp >= self._lesson_stamp + LESSON_SECONDS

    def frames_since_lesson(self, frame: Frame) -> float:
        """Nominal frames since the last call, by which learning rates are compounded."""
        elapsed, self._lesson_stamp = frame.stamp - self._lesson_stamp, frame.stamp
        return min(max(elapsed / NOMINAL_PERIOD, 0.0), MAX_FRAMES_A_LESSON)

    def _describe(self, crops: list[np.ndarray]) -> None:
        self._runtime.run("describe", crop=crops)


def padding_colour(settings: CropSettings, first: Frame) -> Sequence[float] | None:
    if settings.padding == "mean":
        return cv2.mean(first.thumbnail(64, 64))[:3]
    return (0, 0, 0) if settings.padding == "black" else None


def compounded(rate: float, frames: float) -> float:
    return float(1 - (1 - rate) ** frames)
