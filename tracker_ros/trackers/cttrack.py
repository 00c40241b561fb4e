"""CTTrack: a transformer reads two templates and the search region, and points at two corners."""

from __future__ import annotations

import math
from dataclasses import dataclass

import cv2
import numpy as np

from tracker_ros.frame import Frame
from tracker_ros.geometry import MIN_TARGET_SIDE, Box
from tracker_ros.runtime.base import Runtime
from tracker_ros.runtime.model import Model
from tracker_ros.trackers.base import Calibration, Candidate, ShortTermTracker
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


class Cttrack(ShortTermTracker):
    calibration = Calibration(-6.6, 5.0, 6.5, -1.0, -12.0, -4.0, -0.5)

    def __init__(self, model: Model, runtime: Runtime) -> None:
        self._settings, self._runtime = model.settings_as(CttrackSettings), runtime

    def start(self, frame: Frame, box: Box) -> None:
        self._fill = padding_colour(self._settings, frame)
        self._first, self._updated = self._cut(frame, box, self._settings.template)[0], frame.stamp
        self._runtime.run("learn", templates=[self._first, self._first])

    def locate(self, frame: Frame, prior: Box) -> list[Candidate]:
        settings = self._settings
        crop, window = self._cut(frame, prior, settings.crop)
        found = self._runtime.run("locate", crop=crop[None])
        expected = prior.to_crop(window, settings.crop).corners()[::2]
        corners, focus = zip(*map(self._corner, found["corners"], expected), strict=True)
        box = Box.bounding(corners).from_crop(window, settings.crop)

        size = np.maximum(box.grown(settings.size_gain)[2:], MIN_TARGET_SIDE)
        size = prior[2:] * (size / prior[2:]) ** settings.size_rate
        verdict = 0.5 + 0.5 * math.tanh(found["score"][0] / 2) if "score" in found else 0.0
        score = (min(focus) + verdict) / 2 if "score" in found else min(focus)
        return [JudgedCandidate(Box.around(*box.centre, *size), score, window, verdict=verdict)]

    def learn(self, frame: Frame, candidate: Candidate) -> None:
        settings = self._settings
        is_due = frame.stamp - self._updated >= settings.update_seconds
        is_trusted = (
            isinstance(candidate, JudgedCandidate) and candidate.verdict > settings.update_above
        )
        if is_due and is_trusted:
            online, _ = self._cut(frame, candidate.box, settings.template)
            self._runtime.run("learn", templates=[self._first, online])
            self._updated = frame.stamp

    def _cut(self, frame: Frame, box: Box, side: int) -> tuple[np.ndarray, Box]:
        window = box.window(side / self._settings.target, self._settings.max_aspect)
        return frame.crop(window, side, fill=self._fill), window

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
