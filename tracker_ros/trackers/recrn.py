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
from tracker_ros.trackers.peaks import Peak, find_peaks, log_nearness, value_at
from tracker_ros.trackers.search_crop import CropSettings, SearchCrop, compounded


@dataclass(frozen=True)
class RecrnSettings(CropSettings):
    filter_rate: float = 0.04
    template_rate: float = 0.04
    recency: tuple[float, float] = (0.8, 0.5)
    """The running average's share beside the first view, in the filters and in the template."""
    fusion: tuple[float, float, float] = (1.0, 1.5, 1.5)
    """Factors on the learned gains of the head, the coarse filter and the fine filter."""
    reach: float = 0.13
    """The spread of the motion prior, in crop sides."""
    head_centre: float = 0.5
    """How far the centre moves from the response's peak to the head's box."""
    head_size: float = 0.5
    """How far the size moves to the head's in one frame, if the head is sure."""
    head_correction: float = 0.5
    """The share of the head's error on the first view that is taken off its later boxes."""
    size_gain: float = 0.985
    """Below 1, it offsets the head's leaning to take in what touches the target."""


class Recrn(ShortTermTracker):
    calibration = Calibration(-5.75, 6.0, 4.0, -1.0, -3.0, -1.0, -0.5)
    tiles_a_frame, notices_swaps = 1, True

    def __init__(self, model: Model, runtime: Runtime) -> None:
        self._settings, self._runtime = model.settings_as(RecrnSettings), runtime
        self._crop = SearchCrop(runtime, self._settings)

    def start(self, frame: Frame, box: Box) -> None:
        window = self._crop.window_for(box)
        self._crop.start(frame, window)
        self._runtime.run("learn", box=self._crop.as_input(box), rates=np.ones((2, 2)))

        # The user decides where the target ends, so the head is measured against this box.
        maps, share = self._respond(), self._settings.head_correction
        middle = len(maps["response"]) // 2
        head, _ = self._read_head(maps, Peak(middle, middle, middle, middle), window)
        self._head_stretch = np.divide(box[2:], head[2:]) ** share * self._settings.size_gain
        self._head_offset = share * np.subtract(box.centre, head.centre) / box[2:]

    def locate(self, frame: Frame, prior: Box) -> list[Candidate]:
        settings, window = self._settings, self._crop.window_for(prior)
        self._crop.show(frame, window)
        maps = self._respond()

        # The response is a log odds, so the motion prior is added.
        response, cells = maps["response"], len(maps["response"])
        posterior = response + log_nearness(cells, settings.reach)

        candidates: list[Candidate] = []
        for peak in find_peaks(posterior, count=2, radius=cells // 10):
            box = self._box_at(peak, maps, prior, window)
            # Real video is harder than the training clips, so the odds are softened and raised.
            score = 0.5 + 0.5 * math.tanh(0.15 * (response[peak.row, peak.column] + 3))
            candidates.append(Candidate(box, score, window))
        return candidates

    def learn(self, frame: Frame, candidate: Candidate) -> None:
        settings, frames = self._settings, self._crop.frames_since_lesson(frame)
        rates = [
            [0.0, compounded(r, frames)] for r in (settings.filter_rate, settings.template_rate)
        ]
        self._crop.show(frame, candidate.window)
        self._runtime.run("learn", box=self._crop.as_input(candidate.box), rates=rates)

    def _respond(self) -> dict[str, np.ndarray]:
        return self._runtime.run(
            "locate", recency=self._settings.recency, fusion=self._settings.fusion
        )

    def _read_head(self, maps: dict[str, np.ndarray], peak: Peak, window: Box) -> tuple[Box, float]:
        """The head's box at a peak, and the overlap that it expects that box to have."""
        at = (x * len(maps["quality"]) / len(maps["response"]) for x in (peak.x, peak.y))
        *box, quality = value_at(np.dstack([*maps["boxes"], maps["quality"]]), *at).tolist()
        return Box.around(*box).from_crop(window, self._settings.crop), quality

    def _box_at(self, peak: Peak, maps: dict[str, np.ndarray], prior: Box, window: Box) -> Box:
        settings = self._settings
        head, quality = self._read_head(maps, peak, window)
        head_size = np.multiply(head[2:], self._head_stretch)
        centre = np.array(peak.in_image(window, len(maps["response"])))
        centre += settings.head_centre * (head.centre + self._head_offset * head_size - centre)

        size = np.array(prior[2:], float)
        return Box.around(*centre, *size * (head_size / size) ** (settings.head_size * quality))
