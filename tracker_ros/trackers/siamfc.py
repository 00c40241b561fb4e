"""SiamFC: the first frame's exemplar is sought in every later frame, and never changes."""

from __future__ import annotations

from tracker_ros.frame import Frame
from tracker_ros.geometry import Box
from tracker_ros.runtime.base import Runtime
from tracker_ros.runtime.model import Model
from tracker_ros.trackers.base import Candidate
from tracker_ros.trackers.pyramid import PyramidSettings, PyramidState, PyramidTracker


class Siamfc(PyramidTracker):
    def __init__(self, model: Model, runtime: Runtime) -> None:
        super().__init__(model.settings_as(PyramidSettings), runtime)

    def start(self, frame: Frame, box: Box) -> PyramidState:
        state = self._show_first_view(frame, box)
        self._runtime.run("learn", state.device)
        self._measure_first_view(state)
        return state

    def _update(
        self, state: PyramidState, frame: Frame, candidate: Candidate, seconds: float
    ) -> None:
        """The method has no model update."""
