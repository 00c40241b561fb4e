"""CFNet: SiamFC's search, with a running average of templates that a correlation filter solves."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from tracker_ros.frame import Frame
from tracker_ros.geometry import Box
from tracker_ros.runtime.base import Runtime
from tracker_ros.runtime.model import Model
from tracker_ros.trackers.base import Candidate
from tracker_ros.trackers.pyramid import PyramidSettings, PyramidState, PyramidTracker
from tracker_ros.trackers.rates import learning_rate


@dataclass(frozen=True)
class CfnetSettings(PyramidSettings):
    template_rate: float = 0.007
    full_score: float = 0.6
    """Low, because a filter also fits the background of its first view."""


class Cfnet(PyramidTracker):
    _settings: CfnetSettings

    def __init__(self, model: Model, runtime: Runtime) -> None:
        super().__init__(model.settings_as(CfnetSettings), runtime)

    def start(self, frame: Frame, box: Box) -> PyramidState:
        state = self._show_first_view(frame, box)
        self._learn(state, box, self._window_for(box), rate=1.0)
        self._measure_first_view(state)
        return state

    def _update(
        self, state: PyramidState, frame: Frame, candidate: Candidate, seconds: float
    ) -> None:
        rate = learning_rate(self._settings.template_rate, seconds)
        self._crop.show(frame, candidate.window, state.fill)
        self._learn(state, candidate.box, candidate.window, rate)

    def _learn(self, state: PyramidState, box: Box, window: Box, rate: float) -> None:
        """From the pyramid's crop that is nearest in size, which spares the network a pass."""
        level = int(np.argmin(abs(self._factors - self._window_for(box).w / window.w)))
        self._runtime.run(
            "learn",
            state.device,
            level=np.arange(len(self._factors)) == level,
            box=self._crop.as_input(box, window, self._factors[level]),
            rate=[rate],
        )
