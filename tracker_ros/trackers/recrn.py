"""ReCRN's short-term half: merged responses place the target, and a box head shapes it."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from tracker_ros.frame import NOMINAL_PERIOD, Frame
from tracker_ros.geometry import Box
from tracker_ros.runtime.base import Runtime
from tracker_ros.runtime.model import Model
from tracker_ros.runtime.state import State
from tracker_ros.trackers.base import Candidate, ShortTermTracker, TrackerState
from tracker_ros.trackers.peaks import Peak, find_peaks, log_nearness, value_at
from tracker_ros.trackers.rates import compounded, learning_rate
from tracker_ros.trackers.search_crop import CropSettings, SearchCrop, padding_colour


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
    """How far the size moves to the head's in one nominal frame, if the head is sure."""
    head_correction: float = 0.5
    """The share of the head's error on the first view that is taken off its later boxes."""
    size_gain: float = 0.985
    """Below 1, it offsets the head's leaning to take in what touches the target."""


@dataclass(eq=False, kw_only=True)
class RecrnState(TrackerState):
    head_stretch: np.ndarray
    head_offset: np.ndarray
    """In target sizes. With `head_stretch`, it turns the head's box into the user's."""


class Recrn(ShortTermTracker[RecrnState]):
    def __init__(self, model: Model, runtime: Runtime) -> None:
        self._settings, self._runtime = model.settings_as(RecrnSettings), runtime
        self._crop = SearchCrop(runtime, self._settings)

    def start(self, frame: Frame, box: Box) -> RecrnState:
        window, fill = self._crop.window_for(box), padding_colour(self._settings, frame)
        device = self._runtime.new_state()
        self._crop.show(frame, window, fill)
        in_crop = self._crop.as_input(box, window)
        self._runtime.run("learn", device, box=in_crop, rates=np.ones((2, 2)))

        # The user decides where the target ends, so the head is measured against this box.
        maps, share = self._respond(device), self._settings.head_correction
        middle = len(maps["response"]) // 2
        head, _ = self._read_head(maps, Peak(middle, middle, middle, middle), window)
        return RecrnState(
            device=device,
            fill=fill,
            updated=frame.stamp,
            head_stretch=np.divide(box[2:], head[2:]) ** share * self._settings.size_gain,
            head_offset=share * np.subtract(box.centre, head.centre) / box[2:],
        )

    def locate(
        self, state: RecrnState, frame: Frame, prior: Box, seconds: float = NOMINAL_PERIOD
    ) -> list[Candidate]:
        settings, window = self._settings, self._crop.window_for(prior)
        self._crop.show(frame, window, state.fill)
        maps = self._respond(state.device)

        # The response is a log odds, so the motion prior is added.
        response, cells = maps["response"], len(maps["response"])
        posterior = response + log_nearness(cells, settings.reach)

        candidates: list[Candidate] = []
        for peak in find_peaks(posterior, count=2, radius=cells // 10):
            box = self._box_at(state, peak, maps, prior, window, seconds)
            # Real video is harder than the training clips, so the odds are softened and raised.
            score = 0.5 + 0.5 * math.tanh(0.15 * (response[peak.row, peak.column] + 3))
            candidates.append(Candidate(box, score, window))
        return candidates

    def _update(
        self, state: RecrnState, frame: Frame, candidate: Candidate, seconds: float
    ) -> None:
        settings = self._settings
        rates = [
            [0.0, learning_rate(r, seconds)] for r in (settings.filter_rate, settings.template_rate)
        ]
        self._crop.show(frame, candidate.window, state.fill)
        in_crop = self._crop.as_input(candidate.box, candidate.window)
        self._runtime.run("learn", state.device, box=in_crop, rates=rates)

    def _respond(self, device: State) -> dict[str, np.ndarray]:
        return self._runtime.run(
            "locate", device, recency=self._settings.recency, fusion=self._settings.fusion
        )

    def _read_head(self, maps: dict[str, np.ndarray], peak: Peak, window: Box) -> tuple[Box, float]:
        """The head's box at a peak, and the overlap that it expects that box to have."""
        at = (x * len(maps["quality"]) / len(maps["response"]) for x in (peak.x, peak.y))
        *box, quality = value_at(np.dstack([*maps["boxes"], maps["quality"]]), *at).tolist()
        return Box.around(*box).from_crop(window, self._settings.crop), quality

    def _box_at(
        self,
        state: RecrnState,
        peak: Peak,
        maps: dict[str, np.ndarray],
        prior: Box,
        window: Box,
        seconds: float,
    ) -> Box:
        settings = self._settings
        head, quality = self._read_head(maps, peak, window)
        head_size = np.multiply(head[2:], state.head_stretch)
        centre = np.array(peak.in_image(window, len(maps["response"])))
        centre += settings.head_centre * (head.centre + state.head_offset * head_size - centre)

        size, rate = np.array(prior[2:], float), compounded(settings.head_size * quality, seconds)
        return Box.around(*centre, *size * (head_size / size) ** rate)
