"""CFNet: SiamFC's search, with a running average of templates that a correlation filter solves."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from tracker_ros.frame import NOMINAL_PERIOD, Frame
from tracker_ros.geometry import Box
from tracker_ros.runtime.base import Runtime
from tracker_ros.runtime.model import Model
from tracker_ros.trackers.base import Calibration, Candidate, ShortTermTracker
from tracker_ros.trackers.pyramid import Pyramid, PyramidSettings, PyramidState
from tracker_ros.trackers.rates import learning_rate


@dataclass(frozen=True)
class CfnetSettings(PyramidSettings):
    template_rate: float = 0.007
    full_score: float = 0.6
    """Low, because a filter also fits the background of its first view."""


class Cfnet(ShortTermTracker[PyramidState]):
    calibration = Calibration(-7.3, 4.0, 8.5, -1.5, -2.0, -5.0, -0.7)

    def __init__(self, model: Model, runtime: Runtime) -> None:
        self._settings, self._runtime = model.settings_as(CfnetSettings), runtime
        self._pyramid = Pyramid(runtime, self._settings)

    def start(self, frame: Frame, box: Box) -> PyramidState:
        state = self._pyramid.show_first_view(frame, box)
        self._learn(state, box, self._pyramid.window_for(box), rate=1.0)
        self._pyramid.measure_first_view(state)
        return state

    def locate(
        self, state: PyramidState, frame: Frame, prior: Box, seconds: float = NOMINAL_PERIOD
    ) -> list[Candidate]:
        return self._pyramid.search(state, frame, prior, seconds)

    def _update(
        self, state: PyramidState, frame: Frame, candidate: Candidate, seconds: float
    ) -> None:
        rate = learning_rate(self._settings.template_rate, seconds)
        self._pyramid.crop.show(frame, candidate.window, state.fill)
        self._learn(state, candidate.box, candidate.window, rate)

    def _learn(self, state: PyramidState, box: Box, window: Box, rate: float) -> None:
        """From the pyramid's crop that is nearest in size, which spares the network a pass."""
        pyramid = self._pyramid
        level = int(np.argmin(abs(pyramid.factors - pyramid.window_for(box).w / window.w)))
        self._runtime.run(
            "learn",
            state.device,
            level=np.arange(len(pyramid.factors)) == level,
            box=pyramid.crop.as_input(box, window, pyramid.factors[level]),
            rate=[rate],
        )
