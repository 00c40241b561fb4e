"""The steps that trackers with a `describe` graph have in common."""

from __future__ import annotations

import weakref
from dataclasses import dataclass

from tracker_ros.frame import NOMINAL_PERIOD, Frame
from tracker_ros.geometry import Box
from tracker_ros.runtime.base import Runtime

MAX_FRAMES_A_LESSON = 4.0
"""After a gap, one view must not displace all that was learned."""


@dataclass(frozen=True)
class CropSettings:
    crop: int
    target: int


class SearchCrop:
    """The crop whose features are on the device. Learning reuses what locating described."""

    def __init__(self, runtime: Runtime, settings: CropSettings) -> None:
        self._runtime, self._settings = runtime, settings
        self._shown: tuple[weakref.ref[Frame], Box] | None = None
        self._lesson_stamp = 0.0

    def window_for(self, box: Box) -> Box:
        return box.window(self._settings.crop / self._settings.target)

    def show(self, frame: Frame, window: Box) -> None:
        if self._shown != (weakref.ref(frame), window):
            self._runtime.run("describe", crop=frame.crop(window, self._settings.crop)[None])
            self._shown = weakref.ref(frame), window
        self._window = window

    def as_input(self, box: Box) -> list[list[float]]:
        """A box as the graphs take it: centre and size in the crop's pixels."""
        inside = box.to_crop(self._window, self._settings.crop)
        return [[*inside.centre, inside.w, inside.h]]

    def frames_since_lesson(self, frame: Frame) -> float:
        """Nominal frames since the last call, by which learning rates are compounded."""
        elapsed, self._lesson_stamp = frame.stamp - self._lesson_stamp, frame.stamp
        return min(max(elapsed / NOMINAL_PERIOD, 0.0), MAX_FRAMES_A_LESSON)


def compounded(rate: float, frames: float) -> float:
    return float(1 - (1 - rate) ** frames)
