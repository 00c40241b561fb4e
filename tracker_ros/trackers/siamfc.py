"""SiamFC: the first frame's exemplar is sought in every later frame, and never changes."""

from __future__ import annotations

from tracker_ros.frame import Frame
from tracker_ros.geometry import Box
from tracker_ros.runtime.base import Runtime
from tracker_ros.runtime.model import Model
from tracker_ros.trackers.base import Calibration, Candidate, ShortTermTracker
from tracker_ros.trackers.pyramid import Pyramid, PyramidSettings


class Siamfc(ShortTermTracker):
    calibration = Calibration(-6.9, 4.0, 8.0, -1.5, -2.0, -5.0, -0.7)

    def __init__(self, model: Model, runtime: Runtime) -> None:
        self._settings, self._runtime = model.settings_as(PyramidSettings), runtime
        self._pyramid = Pyramid(runtime, self._settings)

    def start(self, frame: Frame, box: Box) -> None:
        self._pyramid.crop.start(frame, self._pyramid.window_for(box))
        self._runtime.run("learn")
        self._pyramid.measure_first_view()

    def locate(self, frame: Frame, prior: Box) -> list[Candidate]:
        return self._pyramid.search(frame, prior)

    def learn(self, frame: Frame, candidate: Candidate) -> None:
        """The method has no model update."""
