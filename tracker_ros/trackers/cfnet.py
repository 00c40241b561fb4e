"""CFNet: SiamFC's search, with a running average of templates that a correlation filter solves."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from tracker_ros.frame import Frame
from tracker_ros.geometry import Box
from tracker_ros.runtime.base import Runtime
from tracker_ros.runtime.model import Model
from tracker_ros.trackers.base import Calibration, Candidate, ShortTermTracker
from tracker_ros.trackers.pyramid import Pyramid, PyramidSettings
from tracker_ros.trackers.search_crop import compounded


@dataclass(frozen=True)
class CfnetSettings(PyramidSettings):
    template_rate: float = 0.007
    full_score: float = 0.6
    """Low, because a filter also fits the background of its first view."""


class Cfnet(ShortTermTracker):
    calibration = Calibration(-7.3, 4.0, 8.5, -1.5, -2.0, -5.0, -0.7)

    def __init__(self, model: Model, runtime: Runtime) -> None:
        self._settings, self._runtime = model.settings_as(CfnetSettings), runtime
        self._pyramid = Pyramid(runtime, self._settings)

    def start(self, frame: Frame, box: Box) -> None:
        window = self._pyramid.window_for(box)
        self._pyramid.crop.start(frame, window)
        self._learn(box, window, rate=1.0)
        self._pyramid.measure_first_view()

    def locate(self, frame: Frame, prior: Box) -> list[Candidate]:
        return self._pyramid.search(frame, prior)

    def learn(self, frame: Frame, candidate: Candidate) -> None:
        crop = self._pyramid.crop
        rate = compounded(self._settings.template_rate, crop.frames_since_lesson(frame))
        crop.show(frame, candidate.window)
        self._learn(candidate.box, candidate.window, rate)

    def _learn(self, box: Box, window: Box, rate: float) -> None:
        """From the pyramid's crop that is nearest in size, which spares the network a pass."""
        pyramid = self._pyramid
        level = int(np.argmin(abs(pyramid.factors - pyramid.window_for(box).w / window.w)))
        self._runtime.run(
            "learn",
            level=np.arange(len(pyramid.factors)) == level,
            box=pyramid.crop.as_input(box, pyramid.factors[level]),
            rate=[rate],
        )
