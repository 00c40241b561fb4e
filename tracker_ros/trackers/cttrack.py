"""CTTrack: a transformer reads two templates and the search region, and points at two corners."""

from __future__ import annotations

import math
from dataclasses import dataclass

import cv2
import numpy as np

from tracker_ros.frame import NOMINAL_PERIOD, Frame
from tracker_ros.geometry import MIN_TARGET_SIDE, Box
from tracker_ros.runtime.base import Runtime
from tracker_ros.runtime.model import Model
from tracker_ros.trackers.base import Candidate, Colour, ShortTermTracker, TrackerState
from tracker_ros.trackers.rates import compounded
from tracker_ros.trackers.search_crop import CropSettings, padding_colour


@dataclass(frozen=True)
class CttrackSettings(CropSettings):
    template: int
    stride: int
    origin: int
    max_aspect: float = 4.0
    """Crops are stretched for thinner boxes."""
    reach: float = 0.45
    """The spread of the prior on each corner, in target sizes; 0 for none."""
    size_rate: float = 0.3
    size_gain: float = 0.96
    """The tiny model's boxes run large, and each frame would build on the last one's excess."""
    update_above: float = 0.8
    update_seconds: float = 0.4


@dataclass(frozen=True)
class JudgedCandidate(Candidate):
    verdict: float = 0.0
    """The score head's; 0 for a model without one, whose online template thus never changes."""


@dataclass(eq=False, kw_only=True)
class CttrackState(TrackerState):
    first_template: np.ndarray
    replaced: float
    """The stamp of the online template."""


class Cttrack(ShortTermTracker[CttrackState]):
    def __init__(self, model: Model, runtime: Runtime) -> None:
        self._settings, self._runtime = model.settings_as(CttrackSettings), runtime

    def start(self, frame: Frame, box: Box) -> CttrackState:
        device, fill = self._runtime.new_state(), padding_colour(self._settings, frame)
        first, _ = self._cut(frame, box, self._settings.template, fill)
        self._runtime.run("learn", device, templates=[first, first])
        return CttrackState(
            device=device,
            fill=fill,
            updated=frame.stamp,
            first_template=first,
            replaced=frame.stamp,
        )

    def locate(
        self, state: CttrackState, frame: Frame, prior: Box, seconds: float = NOMINAL_PERIOD
    ) -> list[Candidate]:
        settings = self._settings
        crop, window = self._cut(frame, prior, settings.crop, state.fill)
        found = self._runtime.run("locate", state.device, crop=crop[None])
        expected = prior.to_crop(window, settings.crop).corners()[::2]
        corners, focus = zip(*map(self._corner, found["corners"], expected), strict=True)
        box = Box.bounding(corners).from_crop(window, settings.crop)

        size = np.maximum(box.grown(settings.size_gain)[2:], MIN_TARGET_SIDE)
        if max(prior.w / prior.h, prior.h / prior.w) > 2 * settings.max_aspect:
            # Its boxes lean to the square, and a crop that is stretched anew would add that up.
            size = np.multiply(prior[2:], math.sqrt(size.prod() / prior.area))
        size = prior[2:] * (size / prior[2:]) ** compounded(settings.size_rate, seconds)
        verdict = 0.5 + 0.5 * math.tanh(found["score"][0] / 2) if "score" in found else 0.0
        score = (min(focus) + verdict) / 2 if "score" in found else min(focus)
        return [JudgedCandidate(Box.around(*box.centre, *size), score, window, verdict=verdict)]

    def _update(
        self, state: CttrackState, frame: Frame, candidate: Candidate, seconds: float
    ) -> None:
        settings = self._settings
        is_due = frame.stamp - state.replaced >= settings.update_seconds
        is_trusted = (
            isinstance(candidate, JudgedCandidate) and candidate.verdict > settings.update_above
        )
        if is_due and is_trusted:
            online, _ = self._cut(frame, candidate.box, settings.template, state.fill)
            self._runtime.run("learn", state.device, templates=[state.first_template, online])
            state.replaced = frame.stamp

    def _cut(
        self, frame: Frame, box: Box, side: int, fill: Colour | None
    ) -> tuple[np.ndarray, Box]:
        window = box.window(side / self._settings.target, self._settings.max_aspect)
        return frame.crop(window, side, fill=fill), window

    def _corner(
        self, logits: np.ndarray, expected: tuple[float, float]
    ) -> tuple[tuple[float, float], float]:
        """The corner's mean place, and the chance that the network gives to the cells round it."""
        settings = self._settings
        places = settings.origin + settings.stride * np.arange(len(logits))
        chances = np.exp(logits.astype(float) - logits.max())
        chances /= chances.sum()
        weights = chances
        if settings.reach:
            spread = settings.reach * settings.target
            along_x, along_y = (np.exp(-0.5 * ((places - c) / spread) ** 2) for c in expected)
            weights = chances * along_x * along_y[:, None]
        x, y = (float(np.average(places, weights=weights.sum(axis))) for axis in (0, 1))
        around = cv2.boxFilter(chances, -1, (3, 3), normalize=False, borderType=cv2.BORDER_CONSTANT)
        return (x, y), min(float(around.flat[np.argmax(weights)]), 1.0)
