"""ReCRN's short-term half: merged responses place the target, and a box head shapes it."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from tracker_ros.frame import Frame
from tracker_ros.geometry import Box
from tracker_ros.runtime.base import Runtime
from tracker_ros.runtime.model import Model
from tracker_ros.trackers.base import Calibration, Candidate, ShortTermTracker
from tracker_ros.trackers.peaks import Peak, find_peaks, squared_distances, value_at
from tracker_ros.trackers.search_crop import CropSettings, SearchCrop, compounded


@dataclass(frozen=True)
class RecrnSettings(CropSettings):
    filter_rates: tuple[float, float] = (0.0, 0.02)
    template_rates: tuple[float, float] = (0.0, 0.02)
    """Of the slow and the fast average. At 0, the slow one stays the first view."""
    recency: tuple[float, float] = (0.8, 0.35)
    """The fast average's share in the filters and in the template."""
    fusion: tuple[float, float, float] = (1.0, 1.0, 1.0)
    """Factors on the learned gains of the head, the coarse filter and the fine filter."""
    scale_rate: float = 0.025
    reach: float = 0.13
    """The spread of the motion prior, in crop sides."""
    scale_gain: float = 0.6
    head_centre: float = 0.5
    head_size: float = 0.2
    head_slack: float = 0.0


class Recrn(ShortTermTracker):
    calibration = Calibration(-3.0, 5.0, -3.0, 4.0, -3.0, -3.0)

    def __init__(self, model: Model, runtime: Runtime) -> None:
        self._settings, self._runtime = model.settings_as(RecrnSettings), runtime
        self._crop = SearchCrop(runtime, self._settings)

    def start(self, frame: Frame, box: Box) -> None:
        self._crop.show(frame, self._crop.window_for(box))
        self._crop.frames_since_lesson(frame)
        self._runtime.run("learn", box=self._crop.as_input(box), rates=np.ones((2, 2)))
        self._crop.learn_scale(box, 1.0)

    def locate(self, frame: Frame, prior: Box) -> list[Candidate]:
        settings, window = self._settings, self._crop.window_for(prior)
        self._crop.show(frame, window)
        maps = self._runtime.run("locate", recency=settings.recency, fusion=settings.fusion)

        # The response is a log odds, so the motion prior is added.
        response, cells = maps["response"], len(maps["response"])
        posterior = response - 0.5 / settings.reach**2 * squared_distances(cells)

        candidates: list[Candidate] = []
        for peak in find_peaks(posterior, count=3, radius=cells // 10):
            box = self._box_at(peak, maps, prior, window, measured=not candidates)
            score = 1 / (1 + math.exp(-0.4 * max(float(response[peak.row, peak.column]), -50)))
            candidates.append(Candidate(box, score, window))
        return candidates

    def learn(self, frame: Frame, candidate: Candidate) -> None:
        settings, frames = self._settings, self._crop.frames_since_lesson(frame)
        rates = [
            [compounded(rate, frames) for rate in pair]
            for pair in (settings.filter_rates, settings.template_rates)
        ]
        self._crop.show(frame, candidate.window)
        self._runtime.run("learn", box=self._crop.as_input(candidate.box), rates=rates)
        self._crop.learn_scale(candidate.box, compounded(settings.scale_rate, frames))

    def _box_at(
        self, peak: Peak, maps: dict[str, np.ndarray], prior: Box, window: Box, measured: bool
    ) -> Box:
        settings, cells = self._settings, len(maps["response"])
        at = (x * len(maps["quality"]) / cells for x in (peak.x, peak.y))
        *guess, quality = value_at(np.dstack([*maps["boxes"], maps["quality"]]), *at).tolist()
        head = Box.around(*guess).from_crop(window, settings.crop)
        centre = np.array(Box(peak.x, peak.y, 0, 0).from_crop(window, cells).centre)
        centre += settings.head_centre * (head.centre - centre)

        size = np.array([prior.w, prior.h], float)
        if measured:
            size *= self._crop.scale_change(Box.around(*centre, *size)) ** settings.scale_gain
        error = np.log([head.w, head.h] / size)
        error -= np.clip(error, -settings.head_slack, settings.head_slack)
        return Box.around(*centre, *size * np.exp(settings.head_size * quality * error))
