"""Strides through the history, from the image that a box was drawn on to the present."""

from __future__ import annotations

import math

from tracker_ros.longterm.timeline import GAP_SECONDS
from tracker_ros.pipeline.history import Capture

CATCH_UP_SECONDS = 0.5
OVERTIME_SECONDS = 1.0
"""After this too, a tracker that is not gaining on the present jumps there, and may search."""
LEAST_GAIN = 0.1
"""Seconds a step. It bounds the number of steps."""
LONGEST_STRIDE = 0.8 * GAP_SECONDS
"""A longer one could count as a break in the images, and lose the target."""


class CatchUp:
    def __init__(self, deadline: float) -> None:
        self._deadline, self._lag = deadline, math.inf

    def choose(
        self, position: Capture, backlog: list[Capture], now: float, step_seconds: float
    ) -> Capture:
        """As small a stride as the deadline allows. Choosing the newest ends the catch-up."""
        lag = backlog[-1].time - position.time
        gain, self._lag = self._lag - lag, lag
        if now >= self._deadline + OVERTIME_SECONDS and gain < LEAST_GAIN:
            return backlog[-1]
        steps_left = (self._deadline - now) / max(step_seconds, 1e-3)
        stride = backlog[: math.ceil(len(backlog) / max(steps_left, 1))]
        near = [capture for capture in stride if capture.time - position.time <= LONGEST_STRIDE]
        return near[-1] if near else backlog[0]
