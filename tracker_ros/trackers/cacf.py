"""The context-aware correlation filter, with a colour model and a scale filter."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from tracker_ros.frame import Frame
from tracker_ros.geometry import Box
from tracker_ros.runtime.base import Runtime
from tracker_ros.runtime.model import Model
from tracker_ros.trackers.base import Calibration, Candidate, ShortTermTracker
from tracker_ros.trackers.peaks import find_peaks, refine, squared_distances
from tracker_ros.trackers.search_crop import CropSettings, SearchCrop, compounded


@dataclass(frozen=True)
class CacfSettings(CropSettings):
    scale_step: float
    filter_rate: float = 0.015
    colour_rate: float = 0.04
    scale_rate: float = 0.018
    colour_share: float = 0.45
    reach: float = 0.3
    """The spread of the motion prior, in crop sides."""


class Cacf(ShortTermTracker):
    calibration = Calibration(-6.9, 4.0, 10.0, -1.5, -2.0, -2.0, -0.7)

    def __init__(self, model: Model, runtime: Runtime) -> None:
        self._settings, self._runtime = model.settings_as(CacfSettings), runtime
        self._crop = SearchCrop(runtime, self._settings)

    def start(self, frame: Frame, box: Box) -> None:
        self._crop.show(frame, self._crop.window_for(box))
        self._crop.frames_since_lesson(frame)
        self._learn(box, 1.0, 1.0, 1.0)

    def locate(self, frame: Frame, prior: Box) -> list[Candidate]:
        settings, window = self._settings, self._crop.window_for(prior)
        self._crop.show(frame, window)
        maps = self._runtime.run("locate", box=self._crop.as_input(prior))

        # Shape and colour vote together, and nearer places count for more.
        share, cells = settings.colour_share, len(maps["response"])
        response = (1 - share) * maps["response"] + share * maps["colour_response"]
        nearness = np.exp(-0.5 / settings.reach**2 * squared_distances(cells))

        candidates: list[Candidate] = []
        for peak in find_peaks(response * nearness, count=3, radius=cells // 8):
            box = Box.around(*peak.in_image(window, cells), prior.w, prior.h)
            if not candidates:
                box = box.grown(self._scale_change(box))
            score = min(max(float(response[peak.row, peak.column]), 0.0), 1.0)
            candidates.append(Candidate(box, score, window))
        return candidates

    def learn(self, frame: Frame, candidate: Candidate) -> None:
        settings, frames = self._settings, self._crop.frames_since_lesson(frame)
        rates = settings.filter_rate, settings.colour_rate, settings.scale_rate
        self._crop.show(frame, candidate.window)
        self._learn(candidate.box, *(compounded(rate, frames) for rate in rates))

    def _learn(self, box: Box, filter_rate: float, colour_rate: float, scale_rate: float) -> None:
        in_crop = self._crop.as_input(box)
        self._runtime.run("learn", box=in_crop, rates=[filter_rate, colour_rate])
        self._runtime.run("learn_scale", box=in_crop, rate=[scale_rate])

    def _scale_change(self, box: Box) -> float:
        """The factor by which the target at `box` is larger than `box`."""
        response = self._runtime.run("measure_scale", box=self._crop.as_input(box))[
            "scale_response"
        ]
        if response.max() <= 0:
            return 1.0
        level = refine(response, int(np.argmax(response))) - len(response) // 2
        return float(self._settings.scale_step**level)
