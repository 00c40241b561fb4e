"""SiamFC: the first frame's exemplar is sought in every later frame, and never changes."""

from __future__ import annotations

from tracker_ros.frame import NOMINAL_PERIOD, Frame
from tracker_ros.geometry import Box
from tracker_ros.runtime.base import Runtime
from tracker_ros.runtime.model import Model
from tracker_ros.trackers.base import Calibration, Candidate, ShortTermTracker
from tracker_ros.trackers.pyramid import Pyramid, PyramidSettings, PyramidState


class Siamfc(ShortTermTracker[PyramidState]):
    calibration = Calibration(-6.9, 4.0, 8.0, -1.5, -2.0, -5.0, -0.7)

    def __init__(self, model: Model, runtime: Runtime) -> None:
        self._settings, self._runtime = model.settings_as(PyramidSettings), runtime
        self._pyramid = Pyramid(runtime, self._settings)

    def start(self, frame: Frame, box: Box) -> PyramidState:
        state = self._pyramid.show_first_view(frame, box)
        self._runtime.run("learn", state.device)
        self._pyramid.measure_first_view(state)
        return state

    def locate(
        self, state: PyramidState, frame: Frame, prior: Box, seconds: float = NOMINAL_PERIOD
    ) -> list[Candidate]:
        return self._pyramid.search(state, frame, prior, seconds)

    def _update(
        self, state: PyramidState, frame: Frame, candidate: Candidate, seconds: float
    ) -> None:
        """The method has no model update."""
