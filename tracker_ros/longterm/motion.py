"""Where to expect the target: the whole image's shift, plus the target's own motion."""

from __future__ import annotations

import cv2
import numpy as np

from tracker_ros.frame import NOMINAL_PERIOD, Frame
from tracker_ros.geometry import Box

THUMBNAIL = 72, 48
LEAST_PEAK = 0.2
"""Below this, phase correlation has found no common content."""
VELOCITY_RATE = 0.4
LONGEST_COAST = 0.25
"""Seconds for which a velocity is believed."""


class Motion:
    def __init__(self, frame: Frame) -> None:
        self._window = cv2.createHanningWindow(THUMBNAIL, cv2.CV_32F) ** 0.5
        self._previous = self._thumbnail(frame)
        self._velocity = 0j

    def camera_shift(self, frame: Frame) -> tuple[float, float]:
        """How far the scene has moved in the image since the last call."""
        previous, self._previous = self._previous, self._thumbnail(frame)
        # Some OpenCV releases write into their arguments.
        (dx, dy), peak = cv2.phaseCorrelate(previous, self._previous.copy())
        if not (peak >= LEAST_PEAK and previous.any() and self._previous.any()):
            return 0.0, 0.0
        return dx * frame.bounds.w / THUMBNAIL[0], dy * frame.bounds.h / THUMBNAIL[1]

    def advance(self, box: Box, seconds: float) -> Box:
        step = self._velocity * min(seconds, LONGEST_COAST)
        return box.shifted(step.real, step.imag)

    def observe(self, before: Box, after: Box, seconds: float) -> None:
        """`before` is the last box, moved with the camera."""
        step, most = complex(*after.centre) - complex(*before.centre), 1.5 * after.size
        step = complex(*(min(max(part, -most), most) for part in (step.real, step.imag)))
        measured = step / max(seconds, NOMINAL_PERIOD / 2)
        self._velocity += VELOCITY_RATE * (measured - self._velocity)

    def slow_down(self) -> None:
        self._velocity *= 0.8

    def halt(self) -> None:
        self._velocity = 0j

    def _thumbnail(self, frame: Frame) -> np.ndarray:
        grey = cv2.cvtColor(frame.thumbnail(*THUMBNAIL), cv2.COLOR_BGR2GRAY)
        return np.asarray((grey - np.float32(cv2.mean(grey)[0])) * self._window)
