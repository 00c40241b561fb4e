"""The context-aware correlation filter, with a colour model and a scale filter."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np

from tracker_ros.frame import NOMINAL_PERIOD, Frame
from tracker_ros.geometry import Box
from tracker_ros.runtime.base import Runtime
from tracker_ros.runtime.model import Model
from tracker_ros.trackers.base import Candidate, ShortTermTracker, TrackerState
from tracker_ros.trackers.peaks import find_peaks, nearness, refine
from tracker_ros.trackers.rates import learning_rate
from tracker_ros.trackers.search_crop import CropSettings, SearchCrop, padding_colour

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


@dataclass(eq=False, kw_only=True)
class CacfState(TrackerState):
    patch: int = 0
    """Which context patch is learned next."""


@dataclass(frozen=True, kw_only=True)
class SizedCandidate(Candidate):
    measured: Box
    level: float
    """By how many scale steps the target is larger than `measured`."""


class SplitCrop(SearchCrop):
    """Grey pixels and coarse colours, which OpenCV makes several times faster than a graph does."""

    def _describe(self, crops: list[np.ndarray]) -> None:
        (crop,) = crops
        grey, colours = cv2.cvtColor(crop, cv2.COLOR_BGR2GRAY), crop
        for _ in range(2):  # Halving has a fast path.
            colours = cv2.resize(colours, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        self._runtime.run("describe", grey_crop=grey, colour_crop=colours)


class Cacf(ShortTermTracker[CacfState]):
    def __init__(self, model: Model, runtime: Runtime) -> None:
        self._settings, self._runtime = model.settings_as(CacfSettings), runtime
        self._crop = SplitCrop(runtime, self._settings)
        self._sizes_of: object = None
        """The crop and the box whose scale samples are in the runtime's scratch."""

    def start(self, frame: Frame, box: Box) -> CacfState:
        window, fill = self._crop.window_for(box), padding_colour(self._settings, frame)
        state = CacfState(device=self._runtime.new_state(), fill=fill, updated=frame.stamp)
        self._crop.show(frame, window, fill)
        self._scale_level(state, box, window)
        for count in range(1, len(CONTEXT_PATCHES) + 1):
            self._learn(state, box, window, 0.0, [1 / count] * 3)
        return state

    def locate(
        self, state: CacfState, frame: Frame, prior: Box, seconds: float = NOMINAL_PERIOD
    ) -> list[Candidate]:
        settings, window = self._settings, self._crop.window_for(prior)
        self._crop.show(frame, window, state.fill)
        maps = self._runtime.run("locate", state.device, box=self._crop.as_input(prior, window))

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
        if frame.stamp >= state.updated + self.update_seconds:
            level = self._scale_level(state, best.box, window)
            box = best.box.grown(settings.scale_step**level)
            best = SizedCandidate(box, best.score, window, measured=best.box, level=level)
        return [best, *others]

    def _update(self, state: CacfState, frame: Frame, candidate: Candidate, seconds: float) -> None:
        settings, window = self._settings, candidate.window
        measured, level = candidate.box, 0.0
        if isinstance(candidate, SizedCandidate):
            measured, level = candidate.measured, candidate.level
        self._crop.show(frame, window, state.fill)
        if self._sizes_of != (self._crop.shown, measured):
            self._scale_level(state, measured, window)
        rates = settings.filter_rate, settings.colour_rate, settings.scale_rate
        self._learn(state, candidate.box, window, level, [learning_rate(r, seconds) for r in rates])

    def _learn(
        self, state: CacfState, box: Box, window: Box, level: float, rates: list[float]
    ) -> None:
        """The context patches take turns: the running average then holds them all."""
        in_crop, side = self._crop.as_input(box, window), CONTEXT_PATCHES[state.patch]
        self._runtime.run("learn", state.device, box=in_crop, side=side, level=[level], rates=rates)
        state.patch = (state.patch + 1) % len(CONTEXT_PATCHES)

    def _scale_level(self, state: CacfState, box: Box, window: Box) -> float:
        """By how many scale steps the target at `box` is larger than `box`."""
        in_crop = self._crop.as_input(box, window)
        measured = self._runtime.run("measure_scale", state.device, box=in_crop)
        self._sizes_of = self._crop.shown, box
        response = measured["scale_response"]
        best = int(response.argmax())
        return refine(response, best) - len(response) // 2 if response[best] > 0 else 0.0
