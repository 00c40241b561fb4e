"""The search that SiamFC and CFNet share: scale pyramid, upsampled response, cosine window."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from tracker_ros.frame import NOMINAL_PERIOD, Frame
from tracker_ros.geometry import Box
from tracker_ros.runtime.base import Runtime
from tracker_ros.trackers.base import Candidate, ShortTermTracker, TrackerState
from tracker_ros.trackers.peaks import find_peaks
from tracker_ros.trackers.rates import compounded
from tracker_ros.trackers.search_crop import CropSettings, SearchCrop, padding_colour

UPSAMPLED_STRIDE = 1
"""In the crop's pixels. Peaks are then refined to a fraction of that."""


@dataclass(frozen=True)
class PyramidSettings(CropSettings):
    stride: int
    scales: int
    scale_step: float = 1.05
    scale_penalty: float = 0.985
    scale_rate: float = 0.5
    window_influence: float = 0.2
    full_score: float = 1.0
    """The share of the first view's own response that scores 1."""


@dataclass(eq=False, kw_only=True)
class PyramidState(TrackerState):
    full_response: float = 1.0
    """The response that scores 1."""


class PyramidTracker(ShortTermTracker[PyramidState]):
    def __init__(self, settings: PyramidSettings, runtime: Runtime) -> None:
        self._runtime, self._settings = runtime, settings
        levels = np.arange(settings.scales) - settings.scales // 2
        self._factors = settings.scale_step**levels
        self._penalties = np.where(levels == 0, 1.0, settings.scale_penalty)
        self._crop = SearchCrop(runtime, settings, self._factors.tolist())

    def _window_for(self, box: Box) -> Box:
        context = (box.w + box.h) / 2
        exemplar = math.sqrt((box.w + context) * (box.h + context))
        side = exemplar * self._settings.crop / (2 * self._settings.target)
        return Box.around(*box.centre, side, side)

    def _show_first_view(self, frame: Frame, box: Box) -> PyramidState:
        """A state that has learned nothing yet."""
        fill = padding_colour(self._settings, frame)
        self._crop.show(frame, self._window_for(box), fill)
        return PyramidState(device=self._runtime.new_state(), fill=fill, updated=frame.stamp)

    def _measure_first_view(self, state: PyramidState) -> None:
        """Responses have no fixed scale, so scores are shares of the first view's own."""
        peak = float(self._runtime.run("locate", state.device)["responses"].max())
        state.full_response = max(self._settings.full_score * peak, 1e-6)

    def locate(
        self, state: PyramidState, frame: Frame, prior: Box, seconds: float = NOMINAL_PERIOD
    ) -> list[Candidate]:
        settings, window = self._settings, self._window_for(prior)
        self._crop.show(frame, window, state.fill)
        responses = self._runtime.run("locate", state.device)["responses"]
        side = responses.shape[-1] * settings.stride
        cells = side // UPSAMPLED_STRIDE
        maps = [cv2.resize(r, (cells, cells), interpolation=cv2.INTER_CUBIC) for r in responses]

        # A penalty would reward a change of scale if the peaks were negative.
        peaks = np.array([max(float(response.max()), 1e-9) for response in maps])
        level = int(np.argmax(peaks * self._penalties))
        response, factor = maps[level], float(self._factors[level])

        raised = response - response.min()
        influence = settings.window_influence
        blended = (1 - influence) * raised / max(raised.sum(), 1e-9) + influence * _hann(cells)

        covered = window.grown(factor * side / settings.crop)
        size = prior.grown(1 + compounded(settings.scale_rate, seconds) * (factor - 1))[2:]
        return [
            Candidate(
                Box.around(*peak.in_image(covered, cells), *size),
                min(max(float(response[peak.row, peak.column]) / state.full_response, 0.0), 1.0),
                window,
            )
            for peak in find_peaks(blended, count=2, radius=cells // 6)
        ]


@cache
def _hann(cells: int) -> np.ndarray:
    window = np.outer(np.hanning(cells), np.hanning(cells))
    return np.asarray(window / window.sum(), np.float32)
