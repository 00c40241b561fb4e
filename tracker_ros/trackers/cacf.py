"""The context-aware correlation filter, with a colour model and a scale filter."""

from __future__ import annotations

import itertools
from dataclasses import dataclass

import cv2
import numpy as np

from tracker_ros.frame import Frame
from tracker_ros.geometry import Box
from tracker_ros.runtime.base import Runtime
from tracker_ros.runtime.model import Model
from tracker_ros.trackers.base import Calibration, Candidate, ShortTermTracker
from tracker_ros.trackers.peaks import find_peaks, nearness, refine
from tracker_ros.trackers.search_crop import CropSettings, SearchCrop, compounded

CONTEXT_PATCHES = (-1, 0), (0, -1), (1, 0), (0, 1)
"""In target widths and heights."""


@dataclass(frozen=True)
class CacfSettings(CropSettings):
    scale_step: float
    filter_rate: float = 0.015
    colour_rate: float = 0.04
    scale_rate: float = 0.007
    colour_share: float = 0.45
    reach: float = 0.3
    """The spread of the motion prior, in crop sides."""


class SplitCrop(SearchCrop):
    """Grey pixels and coarse colours, which OpenCV makes several times faster than a graph does."""

    def _describe(self, crops: list[np.ndarray]) -> None:
        (crop,) = crops
        grey, colours = cv2.cvtColor(crop, cv2.COLOR_BGR2GRAY), crop
        for _ in range(2):  # Halving has a fast path.
            colours = cv2.resize(colours, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        self._runtime.run("describe", grey_crop=grey, colour_crop=colours)


class Cacf(ShortTermTracker):
    calibration = Calibration(-6.9, 4.0, 10.0, -1.5, -2.0, -2.0, -0.7)
    tiles_a_frame, small_tiles, notices_swaps = 1, True, True

    def __init__(self, model: Model, runtime: Runtime) -> None:
        self._settings, self._runtime = model.settings_as(CacfSettings), runtime
        self._crop = SplitCrop(runtime, self._settings)

    def start(self, frame: Frame, box: Box) -> None:
        self._crop.start(frame, self._crop.window_for(box))
        self._sides = itertools.cycle(CONTEXT_PATCHES)
        self._sized: tuple[Candidate, float] | None = None
        self._scale_level(box)
        for count in range(1, len(CONTEXT_PATCHES) + 1):
            self._learn(box, 0.0, [1 / count] * 3)

    def locate(self, frame: Frame, prior: Box) -> list[Candidate]:
        settings, window = self._settings, self._crop.window_for(prior)
        self._crop.show(frame, window)
        maps = self._runtime.run("locate", box=self._crop.as_input(prior))

        # Shape and colour vote together, and nearer places count for more.
        share, cells = settings.colour_share, len(maps["response"])
        response = cv2.addWeighted(maps["response"], 1 - share, maps["colour_response"], share, 0)
        posterior = response * nearness(cells, settings.reach)

        best, *others = (
            Candidate(
                Box.around(*peak.in_image(window, cells), prior.w, prior.h),
                min(max(response.item(peak.row, peak.column), 0.0), 1.0),
                window,
            )
            for peak in find_peaks(posterior, count=2, radius=cells // 8)
        )
        # Size changes slowly, so it is measured only as often as it is learned.
        if self._crop.is_lesson_due(frame):
            level = self._scale_level(best.box)
            best = Candidate(best.box.grown(settings.scale_step**level), best.score, window)
            self._sized = best, level
        return [best, *others]

    def learn(self, frame: Frame, candidate: Candidate) -> None:
        settings, frames = self._settings, self._crop.frames_since_lesson(frame)
        self._crop.show(frame, candidate.window)
        if not self._sized or self._sized[0] is not candidate:
            self._scale_level(candidate.box)
            self._sized = candidate, 0.0
        rates = settings.filter_rate, settings.colour_rate, settings.scale_rate
        self._learn(candidate.box, self._sized[1], [compounded(rate, frames) for rate in rates])

    def _learn(self, box: Box, level: float, rates: list[float]) -> None:
        """The context patches take turns: the running average then holds them all."""
        in_crop = self._crop.as_input(box)
        self._runtime.run("learn", box=in_crop, side=next(self._sides), level=[level], rates=rates)

    def _scale_level(self, box: Box) -> float:
        """By how many scale steps the target at `box` is larger than `box`."""
        measured = self._runtime.run("measure_scale", box=self._crop.as_input(box))
        response = measured["scale_response"]
        best = int(response.argmax())
        return refine(response, best) - len(response) // 2 if response[best] > 0 else 0.0
